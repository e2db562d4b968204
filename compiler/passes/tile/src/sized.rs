//! Inputs and ports whose length comes to be given at run time, in tiles and in cells alike.

use esmc_tape::{Def, Expr, Extent, Input, InputDecl, Interface, Port, Rule, Tape, Type, Value};

/// The ports that are laid out as the state is: all but the time.
pub fn state_ports(interface: &Interface) -> Vec<Port> {
    (0..interface.ports.len()).map(Port::new).filter(|&port| Some(port) != interface.time_port()).collect()
}

/// An input's default, if that differs from cell to cell.
fn default_table(decl: &InputDecl) -> Option<&[f64]> {
    decl.default.as_deref().filter(|values| values.len() > 1)
}

/// Empties a default that differs from cell to cell. It no longer fits the input, and [`define_input`] supplies it.
pub fn drop_default_table(decl: &mut InputDecl) {
    if default_table(decl).is_some() {
        decl.default = Some(Vec::new());
    }
}

/// Defines an input over a shape of run-time size. A default for each cell of the input as `fixed` declared it stays in
/// the tape, where `subs` finds a cell's own.
pub fn define_input(
    tape: &mut Tape,
    rule: Rule,
    input: Input,
    fixed: &InputDecl,
    shape: &[Extent],
    subs: &[Expr],
) -> Value {
    let given = tape.define(rule, shape, Def::Input(input));
    let Some(values) = default_table(fixed) else { return given };
    let table = tape.define(rule, &fixed.variable.shape, Def::Floats(Type::F64, values.into()));
    let provided = tape.define(rule, &[], Def::Provided(input));
    let axes = tape.axes(shape);
    let provided = tape.read(provided, &[]);
    let given = tape.read(given, &axes);
    let default = tape.read(table, subs);
    let is_provided = tape.convert(Type::Bool, provided);
    let cell = tape.select(is_provided, given, default);
    tape.define(rule, shape, Def::Map(cell))
}
