//! Reads and assigns Fortran's variables: the code's own, KPP's and the host's.

use super::memory::{Held, Place, SlotId, Subscript};
use super::translator::{Slot, Stage, Translator, own_name, preset, untranslated};
use crate::expr::{Expr, Kind, Op, VariableId};
use crate::fortran::{Declaration, Form, Name, Term, Type, Value};
use crate::kpp::laws;
use crate::mechanism::{Role, Variable};
use esmc_source::{Diagnostic, Span};

/// The global variables that KPP gives a meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Temperature,
    ConversionFactor,
    Time,
    Sun,
    Concentrations,
    RateConstants,
}

impl Slot {
    pub fn declared(declaration: &Declaration, is_global: bool) -> Slot {
        // A local variable with an initial value keeps what it is given from call to call.
        let is_writable = !declaration.is_constant && (is_global || declaration.initial.is_none());
        Slot {
            name: declaration.name.clone(),
            of: declaration.of,
            is_array: Some(declaration.is_array),
            is_global,
            is_writable,
        }
    }

    fn meaning(&self) -> Option<Meaning> {
        Some(match &*self.name.word {
            _ if !self.is_global => return None,
            "temp" => Meaning::Temperature,
            "cfactor" => Meaning::ConversionFactor,
            _ if self.is_array.is_some() => return None,
            "time" => Meaning::Time,
            "sun" => Meaning::Sun,
            "c" | "y" | "var" | "fix" => Meaning::Concentrations,
            "rconst" => Meaning::RateConstants,
            _ => return None,
        })
    }

    fn check_use(&self, span: Span) -> Result<(), Diagnostic> {
        let what = match self.of {
            Type::Other(what) => what,
            Type::Structure => "a structure",
            _ if self.meaning() == Some(Meaning::RateConstants) => "KPP's own list of rate constants",
            _ => return Ok(()),
        };
        Err(untranslated(format!("`{}` is {what}, which is not translated", self.name.written), span))
    }
}

impl Translator<'_> {
    pub(super) fn add_slot(&mut self, slot: Slot) -> SlotId {
        self.slots.push(slot);
        SlotId(self.slots.len() - 1)
    }

    pub(super) fn local(&self, name: &Name) -> Option<SlotId> {
        self.frames.last()?.locals.get(&name.word).copied()
    }

    pub(super) fn slot(&mut self, name: &Name) -> Result<SlotId, Diagnostic> {
        self.local(name).map_or_else(|| self.global(name), Ok)
    }

    /// A global variable, which is given its declared value when it is first named.
    pub(super) fn global(&mut self, name: &Name) -> Result<SlotId, Diagnostic> {
        if let Some(&slot) = self.globals.get(&name.word) {
            return Ok(slot);
        }
        let declaration = self.program.global(name)?;
        let undeclared =
            || Slot { name: name.clone(), of: Type::Real, is_array: None, is_global: true, is_writable: true };
        let slot = self.add_slot(declaration.map_or_else(undeclared, |declaration| Slot::declared(declaration, true)));
        if let Some(declaration) = declaration {
            let frames = std::mem::take(&mut self.frames);
            let values = self.descend(name.span, |this| this.initial_values(declaration, slot));
            self.frames = frames;
            for (place, value) in values? {
                let value = if declaration.is_constant { value } else { self.named(&place, &[], value, name.span)? };
                self.declared.set(place, Held::Value(value));
            }
        }
        self.globals.insert(name.word.clone(), slot);
        Ok(slot)
    }

    /// What a declaration puts in its variable.
    pub(super) fn initial_values(
        &mut self,
        declaration: &Declaration,
        slot: SlotId,
    ) -> Result<Vec<(Place, Value)>, Diagnostic> {
        let initial =
            declaration.initial.as_ref().filter(|_| !matches!(declaration.of, Type::Other(_) | Type::Structure));
        let Some(initial) = initial else { return Ok(Vec::new()) };
        let values = self.spread(Place::whole(slot), initial.as_ref().map_err(Diagnostic::clone)?)?;
        Ok(values.into_iter().map(|(place, value)| (place, value.converted(declaration.of))).collect())
    }

    /// Whether a name is a variable that the code declares or has assigned.
    pub(super) fn is_known(&self, name: &Name) -> Result<bool, Diagnostic> {
        let is_assigned = |&slot: &SlotId| self.memory.has(slot) || self.initialised.has(slot);
        Ok(self.local(name).is_some()
            || self.program.global(name)?.is_some()
            || self.globals.get(&name.word).is_some_and(is_assigned))
    }

    /// What this stage has given to a global scalar.
    pub(super) fn assigned(&self, word: &str) -> Option<&Value> {
        match self.memory.get(&Place::whole(*self.globals.get(word)?))? {
            Held::Value(value) => Some(value),
            Held::Partly => None,
        }
    }

    /// The value of one of KPP's scalars.
    pub(super) fn own(&mut self, written: &str, span: Span) -> Result<Expr, Diagnostic> {
        let slot = self.global(&own_name(written))?;
        Ok(self.read(Place::whole(slot), &[], span)?.expr)
    }

    /// `subscripts` are those of the place, as they are written.
    pub(super) fn read(&mut self, place: Place, subscripts: &[Term], span: Span) -> Result<Value, Diagnostic> {
        let slot = &self.slots[place.slot.0];
        let name = &slot.name.written;
        slot.check_use(span)?;
        if slot.meaning() == Some(Meaning::Concentrations) && !subscripts.is_empty() {
            return self.concentration(species_at(&place, span)?, span).map(Value::real);
        }
        if slot.is_array.is_some_and(|is_array| is_array == place.subscripts.is_empty()) {
            return Err(untranslated(format!("this is not one number of `{name}`"), span));
        }
        let memories = [&self.memory, &self.initialised, &self.declared];
        let is_unknown = |subscript: &Subscript| matches!(subscript, Subscript::Unknown(_));
        if place.subscripts.iter().any(is_unknown) && memories.iter().any(|memory| memory.has(place.slot)) {
            return Err(untranslated(format!("this subscript of `{name}` has no value"), span));
        }
        let value = match memories.iter().find_map(|memory| memory.get(&place)) {
            Some(Held::Value(value)) => value.clone(),
            Some(Held::Partly) => {
                return Err(untranslated(format!("only one branch of an `IF` assigns `{name}`"), span));
            }
            None if slot.is_global => self.provide(&place, subscripts, span)?,
            None => return Err(Diagnostic::invalid("mechanism", format!("`{name}` has no value here")).at(span)),
        };
        if self.memory.get(&place).is_none() {
            self.slots_read_early.insert(place.slot);
            self.read_early.insert(place);
        }
        Ok(value)
    }

    fn concentration(&mut self, species: VariableId, span: Span) -> Result<Expr, Diagnostic> {
        let variable = &self.mechanism[species];
        match self.stage {
            Stage::Start => {
                variable.preset().map(Expr::from).ok_or_else(|| untranslated("this has no initial value", span))
            }
            _ => Ok(self.mechanism.plain(species, format!("{}_conc", variable.name))),
        }
    }

    /// The value of a global variable that the code has not assigned.
    fn provide(&mut self, place: &Place, subscripts: &[Term], span: Span) -> Result<Value, Diagnostic> {
        if let Some(known) = self.provided.get(place) {
            return Ok(known.clone());
        }
        let slot = &self.slots[place.slot.0];
        let of = slot.of;
        let expr = match slot.meaning() {
            Some(Meaning::Time | Meaning::Sun) if self.stage == Stage::Start => {
                return Err(untranslated(format!("`{}` has no value before the run starts", slot.name.written), span));
            }
            Some(Meaning::Time) => {
                let time = Variable::new("TIME", Role::Defined(Expr::time()));
                self.mechanism.define(time.described("The time in s, as a number for the rate laws"))
            }
            Some(Meaning::Sun) => {
                let sun = Variable::new("SUN", Role::Defined(laws::sun(&self.own("TIME", span)?)));
                self.mechanism.define(sun.described("The sun's strength: 1 at noon, and 0 from 19:30 to 4:30"))
            }
            _ if ["ind_", "indf_"].iter().any(|prefix| slot.name.word.starts_with(prefix)) => {
                return Err(untranslated("the number of a species is translated only as a subscript", span));
            }
            _ => self.add_variable(place, subscripts, Role::Parameter(None)),
        };
        self.provided.insert(place.clone(), Value { expr: expr.clone(), of });
        Ok(Value { expr, of })
    }

    pub(super) fn write(
        &mut self,
        place: Place,
        subscripts: &[Term],
        value: Value,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let slot = &self.slots[place.slot.0];
        slot.check_use(span)?;
        let refuse = |why: &str| Err(untranslated(format!("`{}` {why}", slot.name.written), span));
        let was_read = if place.subscripts.is_empty() {
            self.slots_read_early.contains(&place.slot)
        } else {
            self.read_early.contains(&place)
        };
        match slot.meaning() {
            _ if !slot.is_writable => {
                return refuse("is a constant, an argument or a saved variable, and is assigned here");
            }
            _ if slot.is_global && self.frames.last().is_some_and(|frame| frame.is_pure) => {
                return refuse("is global, and a function assigns it here");
            }
            Some(Meaning::Concentrations) if self.stage == Stage::Start => {
                self.start_at(species_at(&place, span)?, preset(&value, span)?);
                return Ok(());
            }
            Some(Meaning::Concentrations) => return refuse("is assigned during the run, which no reaction can do"),
            // A run starts at `TSTART` whatever this says.
            Some(Meaning::Time) if self.stage == Stage::Start => return Ok(()),
            Some(Meaning::Sun) if self.stage == Stage::Start => {
                return refuse("is assigned at the start, which KPP's driver may undo; assign it in `F90_RCONST`");
            }
            _ if was_read => {
                return refuse("is read before it is assigned, so it would hold a value from an earlier call");
            }
            _ if place.subscripts.iter().any(|subscript| matches!(subscript, Subscript::Unknown(_))) => {
                return refuse("is assigned at a subscript that has no value");
            }
            _ => {}
        }
        let value = value.converted(slot.of);
        let value = self.named(&place, subscripts, value, span)?;
        self.memory.set(place, Held::Value(value));
        Ok(())
    }

    /// Makes the value of a global variable a variable of the mechanism, so that the document keeps its name.
    pub(super) fn named(
        &mut self,
        place: &Place,
        subscripts: &[Term],
        value: Value,
        span: Span,
    ) -> Result<Value, Diagnostic> {
        let number = value.expr.number();
        if !self.slots[place.slot.0].is_global || (value.of != Type::Real && number.is_some()) {
            return Ok(value);
        }
        self.charge(value.expr.size(), span)?;
        let role = match number {
            Some(_) => Role::Parameter(number),
            None => Role::Defined(self.as_sum_of_species(&value.expr).unwrap_or(value.expr)),
        };
        Ok(Value { expr: self.add_variable(place, subscripts, role), of: value.of })
    }

    /// A sum such as the MCM's `RO2` can name its species themselves, since their units agree.
    fn as_sum_of_species(&self, expr: &Expr) -> Option<Expr> {
        let terms = if let Kind::Apply(Op::Add, terms) = expr.kind() { &terms[..] } else { std::slice::from_ref(expr) };
        let species = terms.iter().map(|term| Some(self.mechanism.read(self.mechanism.species_behind(term)?)));
        Some(Expr::apply(Op::Add, species.collect::<Option<Vec<_>>>()?))
    }

    fn add_variable(&mut self, place: &Place, subscripts: &[Term], role: Role) -> Expr {
        let is_parameter = matches!(role, Role::Parameter(_));
        match self.slots[place.slot.0].meaning() {
            Some(Meaning::Temperature) if is_parameter => {
                let id = self.mechanism.add(Variable::new("TEMP", role).in_units("K").with_key("ENV.temperature"));
                self.mechanism.plain(id, "TEMP_K")
            }
            Some(Meaning::ConversionFactor) => {
                let description =
                    "The initial values have this factor in them. SAPRC's laws take the air to be 1e6 times it.";
                self.mechanism.define(Variable::new("CFACTOR", role).described(description))
            }
            _ => self.mechanism.define(Variable::new(self.name_of(place, subscripts), role)),
        }
    }

    /// `PHOTOL(3)` as `PHOTOL_3`, `HET(ind_NO2)` as `HET_NO2`, and `J(J_NO2)` as `J_NO2`.
    fn name_of(&self, place: &Place, subscripts: &[Term]) -> String {
        let mut name = self.slots[place.slot.0].name.written.clone();
        for (position, subscript) in place.subscripts.iter().enumerate() {
            let part = match (subscript, subscripts.get(position).map(|term| &term.form)) {
                (Subscript::Species(species), _) => self.mechanism[*species].name.clone(),
                (_, Some(Form::Name(written))) if self.local(written).is_none() => written.written.clone(),
                (Subscript::Number(number), _) => number.to_string(),
                (Subscript::Unknown(word), _) => word.clone(),
            };
            let repeats_name = part.to_lowercase().starts_with(&format!("{}_", name.to_lowercase()));
            name = if repeats_name { part } else { format!("{name}_{part}") };
        }
        name
    }
}

fn species_at(place: &Place, span: Span) -> Result<VariableId, Diagnostic> {
    match place.subscripts[..] {
        [Subscript::Species(species)] => Ok(species),
        _ => Err(untranslated("a concentration is translated only in the form `C(ind_X)`", span)),
    }
}
