//! Settles, ahead of the translation, what the emitted program has no way or no need to compute.

use esmc_runtime::BufferMut;
use esmc_tape::{
    Call, Copier, Def, Entry, NO_FAULT, Output, Rewrite, Signature, Tape, Type, Value, View, cells, passes,
};

/// Whether a statement clips polygons, which no operation of StableHLO does.
pub(crate) fn clips(tape: &Tape, value: Value) -> bool {
    matches!(tape[value].def, Def::Routine(routine, _) if !routine.is_discrete())
}

/// The tape in which every input is set, since inputs are arguments here, and in which the overlaps of fixed polygons
/// are data. A call that can then no longer fault has no status.
pub(crate) fn prepare(tape: &Tape) -> Tape {
    let mut copier = Copier::new(tape);
    for old in tape.live_values() {
        let settled = match tape[old].def {
            Def::Provided(_) => Some(Def::Map(copier.to.int(1))),
            _ if clips(tape, old) => fixed_cells(tape, old).map(|cells| Def::Floats(Type::F64, cells.into())),
            _ => None,
        };
        match settled.map(|def| copier.to.define(tape[old].rule, &tape[old].shape, def)) {
            Some(new) => copier.bind(old, new),
            None => _ = copier.statement(old),
        }
    }
    let mut tape = passes::optimise(&copier.finish());
    for entry in 0..tape.entries.len() {
        let can_fault =
            |&status: &Value| !matches!(tape[status].def, Def::Map(key) if tape.as_int(key) == Some(NO_FAULT));
        tape.entries[entry].status = tape.entries[entry].status.filter(can_fault);
    }
    tape
}

/// The cells of a value that depends on nothing that a host gives, from the interpreter.
fn fixed_cells(tape: &Tape, value: Value) -> Option<Vec<f64>> {
    let needed = tape.needed_by([value]);
    let is_open = |value: Value| matches!(tape[value].def, Def::Argument(..) | Def::Input(_) | Def::Provided(_));
    if tape.values().any(|value| needed[value.index()] && is_open(value)) {
        return None;
    }
    let mut extended = tape.clone();
    let shape = &tape[value].shape;
    let port = extended.port("fixed", Type::F64, cells(shape));
    let outputs = vec![Output { value, port, view: View::dense(0.into(), shape) }];
    let signature = Signature { call: Call::Other("fixed".to_owned()), arguments: Vec::new(), results: vec![port] };
    extended.add_entry(signature, Entry { outputs, ..Entry::default() });
    let mut instance = esmc_interp::instance(extended).ok()?;
    let mut result = vec![0.0; instance.port_len(port)];
    instance.call(tape.entries.len(), &[], &mut [BufferMut::F64(&mut result)]).ok().map(|()| result)
}
