//! Calls: of Fortran's functions, of the code's own procedures, of KPP's laws, and of what only the host has.

use super::memory::{Held, Place, SlotId};
use super::terms::species_named_by;
use super::translator::{Frame, Slot, Stage, Translator, untranslated};
use crate::expr::Expr;
use crate::fortran::{Form, Intrinsic, Name, Procedure, Term, Type, Value};
use crate::kpp::laws::{Air, STANDARD_LAWS, StandardLaw};
use crate::limits::{self, MAX_CALL_DEPTH};
use crate::mechanism::{Law, Role, Variable};
use esmc_source::{Diagnostic, Span};
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// GEOS-Chem's structures are known by this start of their names, even without the file that declares them.
const STRUCTURE_PREFIX: &str = "state_";

/// What a dummy argument is given.
enum Argument {
    Value(Value),
    Reference(SlotId),
}

impl<'a> Translator<'a> {
    /// The values of `name(arguments)`, which is `term`: a call or an element of an array.
    pub(super) fn reference(&mut self, term: &Term, name: &Name, arguments: &[Term]) -> Result<Vec<Value>, Diagnostic> {
        let is_array = match self.local(name) {
            Some(slot) => self.slots[slot.0].is_array != Some(false),
            None => self.program.global(name)?.is_some_and(|declaration| declaration.is_array),
        };
        let value = if is_array {
            self.element(name, arguments, term.span)?
        } else if self.passes_structure(name, arguments)? {
            self.hosted(term)?
        } else if let Some(procedure) = self.program.procedure(name)? {
            self.call_function(procedure, arguments, term.span)?
        } else if let Some(intrinsic) = Intrinsic::named(&name.word) {
            check_count(&name.written, intrinsic.arity(), arguments, term.span)?;
            intrinsic.apply(self.values(arguments.iter().take(intrinsic.valued()))?)
        } else if let Some(law) = STANDARD_LAWS.iter().find(|law| law.name.eq_ignore_ascii_case(&name.word)) {
            return self.call_standard_law(law, arguments, term.span);
        } else if self.could_be_subscripts(arguments)? {
            self.element(name, arguments, term.span)?
        } else {
            return Err(self.undefined("function", name));
        };
        Ok(vec![value])
    }

    fn undefined(&self, what: &str, name: &Name) -> Diagnostic {
        let known = self.program.procedure_names().chain(STANDARD_LAWS.iter().map(|law| law.name));
        untranslated(format!("the mechanism's files do not define the {what} `{}`", name.written), name.span)
            .suggest(&name.written, known)
            .advise("name the file that does with `--fortran FILE`")
    }

    /// Whether an undeclared name with these arguments can be an array of the host's: none is known to be real.
    fn could_be_subscripts(&mut self, arguments: &[Term]) -> Result<bool, Diagnostic> {
        for argument in arguments {
            let is_integer = match &argument.form {
                Form::Name(name) if !self.is_known(name)? => {
                    !matches!(&*name.word, "temp" | "time" | "sun" | "cfactor")
                }
                _ => self.value(argument)?.of == Type::Integer,
            };
            if !is_integer {
                return Ok(false);
            }
        }
        Ok(!arguments.is_empty())
    }

    fn passes_structure(&self, name: &Name, arguments: &[Term]) -> Result<bool, Diagnostic> {
        if let Some(procedure) = self.program.procedure(name)? {
            let mut declarations = procedure.dummies.iter().filter_map(|dummy| procedure.declaration(dummy));
            return Ok(declarations.any(|declaration| declaration.of == Type::Structure));
        }
        for argument in arguments {
            if let Form::Name(name) = &argument.form
                && self.local(name).is_none()
                && self
                    .program
                    .global(name)?
                    .map_or(name.word.starts_with(STRUCTURE_PREFIX), |global| global.of == Type::Structure)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An input for a term that reads a structure of the host's.
    pub(super) fn hosted(&mut self, term: &Term) -> Result<Value, Diagnostic> {
        let names = term.names();
        if let Some(local) = names.iter().find(|name| self.local(name).is_some()) {
            let message =
                format!("this reads a structure, and cannot become an input since it depends on `{}`", local.written);
            return Err(untranslated(message, term.span));
        }
        let text = self.files.quote(term.span);
        // Until the rates, a variable in the term may change between two uses.
        let key = (self.stage == Stage::Rates).then(|| text.to_lowercase().replace(' ', ""));
        if let Some(known) = key.as_ref().and_then(|key| self.hosted.get(key)) {
            return Ok(Value::real(known.clone()));
        }
        let name = match (&term.form, names.iter().find_map(|name| species_named_by(name))) {
            (Form::Member(_), _) => text.clone(),
            (_, Some(species)) => format!("{}_{species}", names[0].written),
            (_, None) => names[0].written.clone(),
        };
        let input = self.mechanism.define(Variable::new(name, Role::Parameter(None)).described(text));
        self.hosted.extend(key.map(|key| (key, input.clone())));
        Ok(Value::real(input))
    }

    fn call_standard_law(
        &mut self,
        law: &StandardLaw,
        arguments: &[Term],
        span: Span,
    ) -> Result<Vec<Value>, Diagnostic> {
        check_count(law.name, law.parameters.len()..=law.parameters.len(), arguments, span)?;
        let arguments: Vec<Expr> = self.values(arguments)?.into_iter().map(|value| value.expr).collect();
        let air = Air { temperature: self.own("TEMP", span)?, density: self.own("CFACTOR", span)? * 1e6 };
        // A call of a law has no number, which an initial value needs.
        if self.stage == Stage::Start {
            return Ok((law.formula)(&arguments, &air).into_iter().map(Value::real).collect());
        }
        let bodies = (law.formula)(&Vec::from_iter((0..arguments.len()).map(Expr::parameter)), &air);
        let parameters: Vec<String> = law.parameters.iter().map(|&name| name.to_owned()).collect();
        let call = |body| {
            let law = Law { name: law.name.to_owned(), parameters: parameters.clone(), body };
            Value::real(self.mechanism.call(law, arguments.clone()))
        };
        Ok(bodies.into_iter().map(call).collect())
    }

    /// A function becomes a law whose parameters are its real arguments. Integers are put in, for they may be subscripts.
    fn call_function(&mut self, function: &'a Procedure, arguments: &[Term], span: Span) -> Result<Value, Diagnostic> {
        let name = &function.name.written;
        let result = function.result.as_ref().ok_or_else(|| untranslated(format!("`{name}` is a subroutine"), span))?;
        let mut arguments = self.arguments(function, arguments, span)?;
        let is_law =
            self.stage != Stage::Start && arguments.iter().all(|argument| matches!(argument, Argument::Value(_)));
        let mut parameters = Vec::new();
        let mut bound = Vec::new();
        for (dummy, argument) in function.dummies.iter().zip(&mut arguments).filter(|_| is_law) {
            if let Argument::Value(value) = argument
                && (value.of == Type::Real || value.expr.number().is_none())
            {
                bound.push(std::mem::replace(&mut value.expr, Expr::parameter(parameters.len())));
                parameters.push(dummy.written.clone());
            }
        }
        let value = self.within(function, arguments, span, |this| this.element(result, &[], result.span))?;
        if !is_law || value.expr.number().is_some() {
            return Ok(value);
        }
        self.charge(value.expr.size(), span)?;
        let law = Law { name: name.clone(), parameters, body: value.expr };
        Ok(Value { expr: self.mechanism.call(law, bound), of: value.of })
    }

    pub(super) fn call_subroutine(&mut self, name: &Name, arguments: &[Term]) -> Result<(), Diagnostic> {
        match self.program.procedure(name)? {
            Some(subroutine) => {
                let arguments = self.arguments(subroutine, arguments, name.span)?;
                self.within(subroutine, arguments, name.span, |_| Ok(()))
            }
            // `SUN` always follows the time.
            None if name.word == "update_sun" => Ok(()),
            None => Err(self.undefined("subroutine", name)),
        }
    }

    /// Arrays are passed by reference, and so is any variable to a subroutine, which may assign it.
    fn arguments(&mut self, procedure: &Procedure, terms: &[Term], span: Span) -> Result<Vec<Argument>, Diagnostic> {
        let count = procedure.dummies.len();
        check_count(&procedure.name.written, count..=count, terms, span)?;
        let argument = |(dummy, term): (&Name, &Term)| {
            let declaration = procedure.declaration(dummy);
            let is_array = declaration.is_some_and(|declaration| declaration.is_array);
            match (&term.form, declaration.map(|declaration| declaration.of)) {
                (_, Some(Type::Other(what))) => {
                    Err(untranslated(format!("`{}` is {what}, which is not translated", dummy.written), term.span))
                }
                (Form::Name(name), _) if is_array || procedure.result.is_none() => {
                    self.slot(name).map(Argument::Reference)
                }
                _ if is_array => Err(untranslated("an array is translated as an argument only by its name", term.span)),
                (_, Some(of)) => Ok(Argument::Value(self.value(term)?.converted(of))),
                (_, None) => self.value(term).map(Argument::Value),
            }
        };
        procedure.dummies.iter().zip(terms).map(argument).collect()
    }

    /// Carries out a procedure, and then `conclude` among its variables.
    fn within<T>(
        &mut self,
        procedure: &'a Procedure,
        arguments: Vec<Argument>,
        span: Span,
        conclude: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(limits::exceeded(MAX_CALL_DEPTH, "levels of calls", span));
        }
        self.charge(procedure.declarations.len() * (1 + procedure.dummies.len()), span)?;
        let is_outermost = self.frames.is_empty();
        let first_slot = self.slots.len();
        let frame = self.frame(procedure, arguments);
        let own_slots = (first_slot..self.slots.len()).map(SlotId);
        self.frames.push(frame);
        let result = self.run(procedure).and_then(|()| conclude(self));
        self.frames.pop();
        own_slots.for_each(|slot| self.memory.forget(slot));
        result.map_err(|finding| if is_outermost { finding.label(span, "called here") } else { finding })
    }

    fn frame(&mut self, procedure: &Procedure, arguments: Vec<Argument>) -> Frame {
        let mut locals = HashMap::new();
        for (dummy, argument) in procedure.dummies.iter().zip(arguments) {
            let slot = match argument {
                Argument::Reference(slot) => slot,
                Argument::Value(value) => {
                    let slot = Slot {
                        name: dummy.clone(),
                        of: value.of,
                        is_array: Some(false),
                        is_global: false,
                        is_writable: false,
                    };
                    let slot = self.add_slot(slot);
                    self.memory.set(Place::whole(slot), Held::Value(value));
                    slot
                }
            };
            locals.insert(dummy.word.clone(), slot);
        }
        for declaration in &procedure.declarations {
            locals
                .entry(declaration.name.word.clone())
                .or_insert_with(|| self.add_slot(Slot::declared(declaration, false)));
        }
        let is_pure = procedure.result.is_some() || self.frames.last().is_some_and(|caller| caller.is_pure);
        Frame { locals, is_pure }
    }

    fn run(&mut self, procedure: &'a Procedure) -> Result<(), Diagnostic> {
        for declaration in &procedure.declarations {
            let slot = self.slot(&declaration.name)?;
            for (place, value) in self.initial_values(declaration, slot)? {
                self.memory.set(place, Held::Value(value));
            }
        }
        self.execute(&procedure.body).map(drop)
    }
}

fn check_count(name: &str, arity: RangeInclusive<usize>, arguments: &[Term], span: Span) -> Result<(), Diagnostic> {
    if arity.contains(&arguments.len()) {
        return Ok(());
    }
    let least = *arity.start();
    let message = format!(
        "`{name}` takes {least} argument{}, and is given {}",
        if least == 1 { "" } else { "s" },
        arguments.len()
    );
    Err(Diagnostic::invalid("mechanism", message).at(span))
}
