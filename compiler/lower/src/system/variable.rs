//! The array of a variable, and of its derivative in time.

use super::classify::{Piece, Role};
use crate::context::{Lowered, Lowerer, Moment, Refused, Task};
use crate::place::{At, extents};
use esmc_model::{Node, Update, VarId};
use esmc_tape::{Cadence, Def, Expr, InputDecl, Origin, Type, Value, Variable};

const TOO_EARLY: &str = "relational_node_in_continuous";

impl Lowerer<'_> {
    /// A variable's cells. Those of a parameter or a state are binary64, whatever its precision.
    pub fn value(&mut self, variable: VarId, moment: Moment) -> Lowered<Value> {
        let (task, name) = (Task::Value(variable, moment), self.name(variable));
        match (self.unknowns[variable].role, moment) {
            (Role::Undefined, _) => Err(Refused),
            (Role::Parameter, _) => self.once(Task::Value(variable, Moment::Now), |this| {
                this.in_declaration(variable, |this| this.declare_input(variable))
            }),
            (Role::Members(set), _) => self.once(Task::Value(variable, Moment::Now), |this| {
                this.in_declaration(variable, |this| this.member_keys(set))
            }),
            (Role::State, Moment::Now) => match self.tasks.get(&task) {
                Some(&Some(block)) => block,
                _ => Err(self.invalid(None, TOO_EARLY, format!("a shape depends on the state `{name}`"))),
            },
            (Role::State, Moment::Start) => self.start_value(variable),
            (Role::Observed, Moment::Now) => self.once(task, |this| this.observed(variable, moment)),
            // Whatever is wrong with its equation is reported once, for the present.
            (Role::Observed, _) => {
                self.value(variable, Moment::Now)?;
                self.once(task, |this| this.observed(variable, moment))
            }
        }
    }

    fn observed(&mut self, variable: VarId, moment: Moment) -> Lowered<Value> {
        let pieces: Vec<Piece> =
            self.unknowns[variable].definitions.iter().map(|&piece| Piece { moment, ..piece }).collect();
        if let Some(piece) = pieces.iter().find(|piece| piece.domain.is_none() && !piece.subscripts.is_empty()) {
            let text = "subscripts on the left must be the output indices of a `faq` round them or on the right";
            return Err(self.in_piece(piece, |this| this.invalid(None, "indexed_definition_unsupported_form", text)));
        }
        if let Some(group) = self.groups.get(&variable).cloned() {
            return self.group_member(variable, &group, moment);
        }
        if let [piece] = pieces[..]
            && self.is_recurrence(variable, &piece)
        {
            return self.in_piece(&piece, |this| this.recurrence(variable, &piece));
        }
        self.assemble(variable, &pieces, None).map(|(value, _)| value)
    }

    /// The derivative of a state, or of an observed variable by the chain rule.
    pub fn rate(&mut self, variable: VarId, moment: Moment) -> Lowered<Value> {
        self.once(Task::Rate(variable, moment), |this| {
            let unknown = this.unknowns[variable].clone();
            let pieces: Vec<Piece> = unknown.rates.iter().map(|&piece| Piece { moment, ..piece }).collect();
            match (unknown.role, &unknown.definitions[..]) {
                (Role::Undefined, _) => Err(Refused),
                (Role::Observed, &[piece]) if piece.subscripts.is_empty() => {
                    this.whole(variable, &Piece { moment, ..piece }, |this, at| this.rate_of(piece.rhs, at))
                }
                (Role::Observed, _) => {
                    let text =
                        format!("`D` cannot be resolved through the `faq` that defines `{}`", this.name(variable));
                    Err(this.invalid(None, "unlowered_operator", text))
                }
                _ => this.state_rate(variable, &pieces),
            }
        })
    }

    fn state_rate(&mut self, state: VarId, pieces: &[Piece]) -> Lowered<Value> {
        self.value(state, Moment::Now)?;
        let (value, gap) = self.assemble(state, pieces, None)?;
        let (Some(cell), Some(first)) = (gap, pieces.first().filter(|piece| !piece.subscripts.is_empty())) else {
            return Ok(value);
        };
        let text = format!("no equation gives the derivative of the cell {cell:?}; write 0 for a cell that is held");
        Err(self.in_piece(first, |this| this.invalid(None, "missing_derivative", text)))
    }

    /// An array of the variable's shape and precision, whose cells `cell` gives.
    pub fn whole(
        &mut self,
        variable: VarId,
        piece: &Piece,
        cell: impl FnOnce(&mut Self, At) -> Lowered<Expr>,
    ) -> Lowered<Value> {
        self.in_piece(piece, |this| {
            let axes = this.checked_shape(variable)?;
            let position = this.tape.axes(&extents(&axes));
            let body = cell(this, this.top(variable).cell_of(&axes, &position))?;
            Ok(this.define(&extents(&axes), body))
        })
    }

    /// Outside any loop, in the precision of a variable.
    pub fn top(&self, variable: VarId) -> At<'static> {
        At { ty: self.precision(variable), owner: Some(variable), ..At::TOP }
    }

    pub fn in_piece<T>(&mut self, piece: &Piece, work: impl FnOnce(&mut Self) -> T) -> T {
        self.in_rule(piece.rule, piece.span, piece.moment, work)
    }

    /// Whether a variable is data that never change during a run, so that a subscript outside it is a fault.
    pub fn is_constant(&self, variable: VarId) -> bool {
        let unknown = &self.unknowns[variable];
        match (unknown.role, &unknown.definitions[..]) {
            (Role::Parameter, _) => self.model.variables[variable].updates.iter().all(Update::reads_static_data),
            (Role::Members(_), _) => true,
            (_, [piece]) => matches!(self.model.exprs[piece.rhs], Node::Const(_)),
            _ => false,
        }
    }

    pub fn variable_key_width(&self, variable: VarId) -> usize {
        self.unknowns[variable].key_width.unwrap_or(1)
    }

    /// One part of each key of a variable that a `skolem` defines.
    pub fn key_part(&mut self, variable: VarId, part: usize) -> Lowered<Value> {
        self.once(Task::KeyPart(variable, part), |this| {
            let (piece, model) = (this.unknowns[variable].definitions[0], this.model);
            let body = this.key_body(variable).unwrap_or(piece.rhs);
            this.whole(variable, &piece, |this, at| {
                let key = match &model.exprs[piece.rhs] {
                    Node::Faq(faq) => {
                        let own = this.shape(piece.rhs);
                        let cell = this.align(piece.rhs, &own, at)?;
                        let scope = this.output_bindings(piece.rhs, faq, &cell)?;
                        if scope.len() != faq.ranges.len() || faq.filter.is_some() || !faq.joins.is_empty() {
                            return Err(this.key_is_no_number(body));
                        }
                        this.key(body, at.within(&scope))?
                    }
                    _ => this.key(body, at)?,
                };
                let text = "a `skolem` is made of other keys whose equations come after its own";
                let fits = key.len() == this.variable_key_width(variable);
                fits.then(|| key[part]).ok_or_else(|| this.unsupported(body, "unsupported_construct", text))
            })
        })
    }

    /// The independent variable. At the start it is an input, since `initial` has no arguments.
    pub fn time(&mut self, ty: Type) -> Lowered<Expr> {
        let time = match (self.site.moment, self.times) {
            (Moment::Now, [Some(now), _]) => now,
            (Moment::Now, _) => return Err(self.invalid(None, TOO_EARLY, "a shape depends on the time")),
            (_, [_, Some(start)]) => start,
            _ => {
                let description = "the time at which the run starts".to_owned();
                let start = self.hidden_input(
                    Variable { name: "ic(t)".into(), origin: Origin::StartTime, description, ..Variable::default() },
                    0.0,
                );
                *self.times[1].insert(start)
            }
        };
        let time = self.tape.read(time, &[]);
        Ok(self.tape.convert(ty, time))
    }

    /// An input that the document does not declare.
    pub(super) fn hidden_input(&mut self, variable: Variable, default: f64) -> Value {
        let shape = variable.shape.clone();
        let input = self.tape.input(InputDecl { variable, cadence: Cadence::Const, default: Some(vec![default]) });
        self.tape.define(self.site.rule, &shape, Def::Input(input))
    }
}
