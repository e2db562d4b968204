//! Translates the routines that join two sets of items. Those that clip polygons are computed ahead, or refused.

use crate::tensor::{Tensor, list, types};
use crate::writer::Writer;
use esmc_tape::{Routine, Type};

impl Writer {
    /// The flat result, of `len` cells, of a routine that is discrete.
    pub fn routine(&mut self, routine: Routine, arguments: &[Tensor], len: i64) -> Tensor {
        let parts = match routine {
            Routine::Matches { width } => {
                let [left, right] = [0, 1].map(|side| self.key_columns(&arguments[side], width as i64));
                self.matches(&left, &right)
            }
            // A row may hold more boxes than meet the left one, so here it holds all.
            Routine::Candidates { .. } => {
                let [left, right] = [0, 1].map(|side| arguments[side].cells() / 4);
                [self.int(0, &[left]), self.int(right, &[left]), self.iota(0, &[right])]
            }
            _ => unreachable!("{routine:?} is refused"),
        };
        let positions = self.join(&parts, Type::Int);
        let result = self.convert(&positions, Type::F64);
        self.pad(&result, 0, 0, len - result.cells())
    }

    /// One tensor for each number of the keys, after one that is 1 for a key that holds a NaN, else 0.
    fn key_columns(&mut self, keys: &Tensor, width: i64) -> Vec<Tensor> {
        let flat = self.flatten(keys);
        let items = keys.cells() / width;
        let mut columns = vec![self.filled(0.0, Type::F64, &[items])];
        for first in (0..width).filter(|_| items > 0) {
            let column = self.slice(&flat, 0, first, width, items);
            let is_number = self.compare("EQ", &column, &column);
            columns[0] = self.or_else(&is_number, &columns[0], 1.0);
            columns.push(self.or_else(&is_number, &column, 0.0));
        }
        columns
    }

    /// Sorts the right keys, and finds each left key's run among them by bisection.
    fn matches(&mut self, left: &[Tensor], right: &[Tensor]) -> [Tensor; 3] {
        let none = self.int(0, &left[0].shape);
        let order = self.iota(0, &right[0].shape);
        if none.cells() == 0 || order.cells() == 0 {
            return [none.clone(), none, order];
        }
        let (sorted, columns) = self.sort(right, &order);
        let [begin, end] = [false, true].map(|or_equal| self.count_before(&sorted, left, or_equal));
        let has_no_nan = self.compare_with("EQ", &left[0], 0.0);
        let end = self.select(&has_no_nan, &end, &begin);
        [begin, end, columns]
    }

    /// Whether one key comes before another, comparing their columns in turn.
    fn precedes(&mut self, a: &[Tensor], b: &[Tensor], or_equal: bool) -> Tensor {
        let tie = self.filled(u8::from(or_equal).into(), Type::Bool, &a[0].shape);
        a.iter().zip(b).rev().fold(tie, |tie, (a, b)| {
            let equal = self.compare("EQ", a, b);
            let less = self.compare("LT", a, b);
            self.select(&equal, &tie, &less)
        })
    }

    /// The keys in ascending order, and `along` in the same order. Equal keys keep theirs.
    fn sort(&mut self, keys: &[Tensor], along: &Tensor) -> (Vec<Tensor>, Tensor) {
        let operands = [keys, std::slice::from_ref(along)].concat();
        self.open();
        let pairs: Vec<_> = operands.iter().map(|operand| [(); 2].map(|()| self.fresh(operand.ty, &[]))).collect();
        let [a, b] = [0, 1].map(|side| pairs[..keys.len()].iter().map(|pair| pair[side].clone()).collect::<Vec<_>>());
        let precedes = self.precedes(&a, &b, false);
        let body = self.close("stablehlo.return", &[precedes]);
        let parameters = list(pairs.iter().flatten().map(|cell| format!("{cell}: {}", cell.type_text())));
        let results: Vec<_> = operands.iter().map(|operand| self.fresh(operand.ty, &operand.shape)).collect();
        let head = format!("{} = \"stablehlo.sort\"({})", list(&results), list(&operands));
        let types = types(&operands);
        let attributes = "{dimension = 0 : i64, is_stable = true}";
        self.line(&format!("{head} ({{ ^bb0({parameters}):\n{body}}}) {attributes} : ({types}) -> ({types})"));
        (results[..keys.len()].to_vec(), results[keys.len()].clone())
    }

    /// How many of the sorted keys precede each of `keys`. Each iteration settles one bit of the count.
    fn count_before(&mut self, sorted: &[Tensor], keys: &[Tensor], or_equal: bool) -> Tensor {
        let items = sorted[0].cells();
        let shape = &keys[0].shape;
        let none = self.int(0, shape);
        let bits = self.int(i64::from(items.ilog2()) + 1, &[]);
        let each = self.open_loop(&none);
        let highest = self.int(1 << items.ilog2(), &[]);
        let bit = self.apply("shift_right_logical", &[&highest, &each.counter]);
        let bit = self.broadcast(&bit, &[], shape);
        let more = self.apply("add", &[&each.state, &bit]);
        let last = self.with_int("subtract", &more, 1);
        let probes: Vec<_> = sorted.iter().map(|column| self.take(column, &last)).collect();
        let precedes = self.precedes(&probes, keys, or_equal);
        let exists = self.compare_with("LT", &last, items as f64);
        let holds = self.apply("and", &[&precedes, &exists]);
        let next = self.select(&holds, &more, &each.state);
        self.close_loop(&each, &bits, &none, next)
    }
}
