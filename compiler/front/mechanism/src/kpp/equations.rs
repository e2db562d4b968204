//! The equations of a KPP mechanism, and the families that count what they produce and lose.

use super::scan::{Scanned, Section, malformed};
use super::species::{Addend, Species};
use crate::expr::VariableId;
use crate::files::Passage;
use crate::fortran::{self, Term};
use crate::mechanism::{Amount, Mechanism, Role, merged, spell_side};
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;

/// `<tag> reactants = products : rate`.
pub struct Equation {
    pub tag: Option<String>,
    pub text: String,
    pub reactants: Vec<Amount>,
    pub products: Vec<Amount>,
    pub rate: Term,
    pub span: Span,
}

pub fn read(item: &Passage, species: &Species, mechanism: &Mechanism) -> Result<Equation, Diagnostic> {
    let span = item.whole();
    let (tag, untagged) = match item.split('>').filter(|_| item.text.starts_with('<')) {
        Some([tag, rest]) => (Some(tag.text[1..].trim().to_owned()).filter(|tag| !tag.is_empty()), rest),
        None => (None, item.clone()),
    };
    let form = || malformed("an equation has the form `reactants = products : rate;`", span);
    let [sides, rate] = untagged.split(':').ok_or_else(form)?;
    let [left, right] = sides.split('=').ok_or_else(form)?;
    if rate.text.contains(':') {
        return Err(malformed("this equation needs a `;` at its end", span));
    }
    let left = species.sum(&left, mechanism)?;
    let right = species.sum(&right, mechanism)?;
    let spelled = |side: &[Addend]| spell_side(side.iter().map(|addend| (addend.amount, addend.name.as_str())));
    Ok(Equation {
        tag,
        text: format!("{} -> {}", spelled(&left), spelled(&right)),
        reactants: amounts(&left),
        products: amounts(&right),
        rate: fortran::expression(&rate)?,
        span,
    })
}

fn amounts(side: &[Addend]) -> Vec<Amount> {
    merged(side.iter().filter_map(|addend| Some(Amount { species: addend.species?, amount: addend.amount })))
}

/// Adds a species for each family. One whose name starts with `P` gains what each reaction adds to the sum of its
/// members, and one with `L` what each takes from it.
pub fn add_families(scanned: &Scanned, species: &mut Species, mechanism: &mut Mechanism) -> Result<(), Diagnostic> {
    // For each species, the families that it is in, with a weight that is negative for a family of losses.
    let mut memberships: HashMap<VariableId, Vec<Amount>> = HashMap::new();
    for item in scanned.within(Section::Families) {
        let span = item.text.whole();
        let [name, members] =
            item.text.split(':').ok_or_else(|| malformed("a family has the form `name : members;`", span))?;
        let (sign, what) = match name.text.bytes().next().map(|letter| letter.to_ascii_uppercase()) {
            Some(b'P') => (1.0, "production"),
            Some(b'L') => (-1.0, "loss"),
            _ => return Err(malformed("the name of a family starts with `P` or `L`", name.whole())),
        };
        let members = species.sum(&members, mechanism)?;
        let family = species.add(&name, Role::Species(0.0), mechanism)?;
        let spelled = spell_side(members.iter().map(|member| (member.amount, member.name.as_str())));
        mechanism[family].description = Some(format!("The {what} so far of {spelled}"));
        for member in amounts(&members) {
            memberships
                .entry(member.species)
                .or_default()
                .push(Amount { species: family, amount: sign * member.amount });
        }
    }
    for reaction in &mut mechanism.reactions {
        let consumed = reaction.reactants.iter().map(|taken| Amount { amount: -taken.amount, ..*taken });
        let gains = consumed.chain(reaction.products.iter().copied()).flat_map(|change| {
            let families = memberships.get(&change.species).into_iter().flatten();
            families.map(move |family| Amount { species: family.species, amount: family.amount * change.amount })
        });
        // Yields that add up to what is consumed may miss it by a rounding.
        let gains: Vec<Amount> = merged(gains).into_iter().filter(|gain| gain.amount > 1e-12).collect();
        reaction.products.extend(gains);
    }
    Ok(())
}
