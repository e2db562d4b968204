//! Decodes layers into nodes.
//!
//! A layer computes rows of weighted sums, then changes rows in place: gathers, table reads, gates
//! and bits, in that order. Its first rows become its values. Each change makes a new node here.

use super::error::DecodeError;
use super::reader::Reader;
use crate::graph::{Circuit, GroupId, MAX_WHOLE, Node, NodeId, Table, Term};
use rustc_hash::FxHashMap;

type Decoded<T = ()> = Result<T, DecodeError>;

pub fn decode_all(reader: &mut Reader, circuit: &mut Circuit, count: usize, slot_count: usize) -> Decoded {
    let mut layers = Layers { reader, circuit, slot_count, slots: FxHashMap::default(), rows: Vec::new(), number: 0 };
    while layers.number < count {
        layers.decode()?;
        layers.number += 1;
    }
    Ok(())
}

struct Layers<'a, 'file> {
    reader: &'a mut Reader<'file>,
    circuit: &'a mut Circuit,
    slot_count: usize,
    /// The group that was last computed into each slot.
    slots: FxHashMap<usize, GroupId>,
    /// The node that each row of this layer holds so far.
    rows: Vec<NodeId>,
    number: usize,
}

impl Layers<'_, '_> {
    fn decode(&mut self) -> Decoded {
        let [results, rows, entries, gates, bits, groups, gathers, reads] = self.reader.numbers("a layer's header")?;
        if results.saturating_add(gates) > rows {
            return Err(self.inconsistent(format!("has {rows} rows for {results} values and {gates} gates")));
        }
        self.sums(rows, entries)?;

        // The gates and the bits are stored first, but applied last.
        let gates = self.reader.words(gates, "a layer's gates")?;
        let bits = self.reader.words(bits, "a layer's bits")?;
        (0..groups).try_for_each(|_| self.group())?;
        (0..gathers).try_for_each(|_| self.gather())?;
        (0..reads).try_for_each(|_| self.read())?;

        // The rows of the gates follow those of the results.
        for (k, row) in gates.enumerate() {
            let gate = self.row(results + k)?;
            self.change(row as usize, |value| Node::Gated { value, gate })?;
        }
        for row in bits {
            self.change(row as usize, |score| Node::Bit { score })?;
        }
        self.circuit.values.extend(&self.rows[..results]);
        Ok(())
    }

    fn sums(&mut self, rows: usize, entries: usize) -> Decoded {
        let biases = self.reader.floats(rows, "a layer's biases")?;
        let offsets: Vec<_> = self.reader.words(rows + 1, "a layer's row offsets")?.map(|at| at as usize).collect();
        if !offsets.is_sorted() || offsets[rows] != entries {
            return Err(self.inconsistent(format!("has row offsets that do not rise to its {entries} entries")));
        }
        let operands = self.values(entries, "a layer's entries")?;
        let weights = self.reader.floats(entries, "a layer's weights")?;
        self.rows.clear();
        for (bias, ends) in biases.into_iter().zip(offsets.windows(2)) {
            let terms =
                (ends[0]..ends[1]).map(|entry| Term { node: operands[entry], weight: weights[entry] }).collect();
            let sum = self.push(Node::Sum { bias, terms });
            self.rows.push(sum);
        }
        Ok(())
    }

    fn group(&mut self) -> Decoded {
        let [slot, count] = self.reader.numbers("a one-hot group")?;
        if slot >= self.slot_count {
            return Err(self.inconsistent(format!("fills gather slot {slot}, of only {}", self.slot_count)));
        }
        let members = self.values(count, "a one-hot group")?;
        self.slots.insert(slot, GroupId(self.circuit.groups.len()));
        self.circuit.groups.push(members);
        Ok(())
    }

    fn gather(&mut self) -> Decoded {
        let [row, slot, masked, count] = self.reader.numbers("a gather")?;
        let Some(&group) = self.slots.get(&slot) else {
            return Err(self.inconsistent(format!("reads gather slot {slot}, which no group has filled")));
        };
        if masked > 1 {
            return Err(self.inconsistent(format!("has a gather with the unknown flags {masked:#x}")));
        }
        let candidates = self.table(count)?;
        self.change(row, |base| Node::Gather { base, group, masked: masked == 1, candidates })
    }

    fn read(&mut self) -> Decoded {
        let [row, index_row, flags, count] = self.reader.numbers("a table read")?;
        if flags > 3 {
            return Err(self.inconsistent(format!("has a table read with the unknown flags {flags:#x}")));
        }
        let index = self.row(index_row)?;
        let table = Table { entries: self.table(count)?, zero_below: flags & 1 != 0, zero_above: flags & 2 != 0 };
        self.change(row, |_| Node::Read { index, table })
    }

    fn table(&mut self, count: usize) -> Decoded<Vec<NodeId>> {
        if !(1..=MAX_WHOLE).contains(&count) {
            return Err(self.inconsistent(format!("has a table of {count} entries, not 1 to {MAX_WHOLE}")));
        }
        self.values(count, "a table")
    }

    /// Reads `count` positions of values from earlier layers.
    fn values(&mut self, count: usize, part: &'static str) -> Decoded<Vec<NodeId>> {
        let positions = self.reader.words(count, part)?;
        let known = &self.circuit.values;
        let early = |at| self.inconsistent(format!("reads value {at}, and only {} come before it", known.len()));
        positions.map(|at| known.get(at as usize).copied().ok_or_else(|| early(at))).collect()
    }

    fn row(&self, row: usize) -> Decoded<NodeId> {
        let missing = || self.inconsistent(format!("names row {row}, of only {}", self.rows.len()));
        self.rows.get(row).copied().ok_or_else(missing)
    }

    fn change(&mut self, row: usize, make: impl FnOnce(NodeId) -> Node) -> Decoded {
        let node = make(self.row(row)?);
        self.rows[row] = self.push(node);
        Ok(())
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.circuit.nodes.push(node);
        NodeId(self.circuit.nodes.len() - 1)
    }

    fn inconsistent(&self, cause: String) -> DecodeError {
        self.reader.inconsistent(format!("layer {} {cause}", self.number))
    }
}
