//! What each index stands for, and where an expression is computed.
//!
//! An expression is computed once, in the outermost frame that binds all its indices. So what does not change in a
//! `while` loop is written before it.

use crate::tensor::Tensor;
use crate::writer::Writer;
use esmc_tape::{Expr, Shape, Tape, Type, Value, deep};
use rustc_hash::FxHashMap;

/// The lengths of the dimensions that some indices run along: one for each level, the highest level first.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Space {
    pub levels: Vec<usize>,
    pub shape: Vec<i64>,
}

impl Space {
    pub fn line(level: usize, len: i64) -> Space {
        Space { levels: vec![level], shape: vec![len] }
    }

    pub fn union(spaces: impl IntoIterator<Item = Space>) -> Space {
        let mut all: Vec<_> = spaces.into_iter().flat_map(|space| space.levels.into_iter().zip(space.shape)).collect();
        all.sort_unstable_by(|a, b| b.cmp(a));
        all.dedup();
        let (levels, shape) = all.into_iter().unzip();
        Space { levels, shape }
    }

    pub fn dim(&self, level: usize) -> usize {
        self.levels.iter().position(|&own| own == level).expect("the space has this level")
    }
}

/// The value of an expression at every point of the indices that it depends on.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub tensor: Tensor,
    /// The level of each dimension, descending.
    pub levels: Vec<usize>,
}

impl Field {
    pub fn scalar(tensor: Tensor) -> Field {
        Field { tensor, levels: Vec::new() }
    }

    pub fn over(space: &Space, tensor: Tensor) -> Field {
        Field { tensor, levels: space.levels.clone() }
    }

    pub fn space(&self) -> Space {
        Space { levels: self.levels.clone(), shape: self.tensor.shape.clone() }
    }
}

/// What an index stands for.
#[derive(Clone)]
pub(crate) enum Binding {
    /// All of `len` integers at once, along a dimension.
    Dense { start: i64, len: i64 },
    /// Its value in this iteration of a `while` loop.
    Current(Field),
}

/// An index with a [`Binding::Dense`].
pub(crate) struct Dimension {
    pub level: usize,
    pub start: i64,
    pub len: i64,
}

/// Some indices, and the expressions that have been computed with them.
#[derive(Default)]
pub(crate) struct Frame {
    pub bindings: Vec<(usize, Binding)>,
    /// In a sweep: its result so far, with zeros in the cells to come.
    pub so_far: Option<Tensor>,
    known: FxHashMap<Expr, Field>,
    /// How many regions are open in it.
    depth: usize,
}

impl Frame {
    pub fn new(bindings: impl IntoIterator<Item = (usize, Binding)>) -> Frame {
        Frame { bindings: bindings.into_iter().collect(), ..Frame::default() }
    }
}

/// The state of one function's translation.
pub(crate) struct Emitter<'a> {
    pub tape: &'a Tape,
    pub writer: Writer,
    pub values: FxHashMap<Value, Tensor>,
    pub frames: Vec<Frame>,
    /// Statements of one shape share a frame, and so their common expressions.
    pub boxes: FxHashMap<Shape, Frame>,
}

impl<'a> Emitter<'a> {
    pub fn new(tape: &'a Tape) -> Self {
        let frames = vec![Frame { depth: 1, ..Frame::default() }];
        Emitter { tape, writer: Writer::new(), values: FxHashMap::default(), frames, boxes: FxHashMap::default() }
    }

    /// Runs `work` with one more frame.
    pub fn within<R>(&mut self, frame: &mut Frame, work: impl FnOnce(&mut Self) -> R) -> R {
        self.frames.push(Frame { depth: self.writer.regions.len(), ..std::mem::take(frame) });
        let result = work(self);
        *frame = self.frames.pop().expect("frames nest");
        result
    }

    pub fn binding(&self, level: usize) -> &Binding {
        let mut bindings = self.frames.iter().rev().flat_map(|frame| &frame.bindings);
        &bindings.find(|(own, _)| *own == level).expect("an index is in scope").1
    }

    /// The dimensions of what depends on some levels, given as one bit each.
    pub fn space(&self, levels: u64) -> Space {
        Space::union((0..64).filter(|level| levels >> level & 1 == 1).map(|level| match *self.binding(level) {
            Binding::Dense { len, .. } => Space::line(level, len),
            Binding::Current(ref field) => field.space(),
        }))
    }

    /// The one index that an expression depends on, if that runs along a dimension.
    pub fn only_index(&self, expr: Expr) -> Option<Dimension> {
        let levels = self.tape.facts(expr).levels;
        if !levels.is_power_of_two() {
            return None;
        }
        let level = levels.ilog2() as usize;
        match *self.binding(level) {
            Binding::Dense { start, len } => Some(Dimension { level, start, len }),
            Binding::Current(_) => None,
        }
    }

    pub fn index(&mut self, level: usize) -> Field {
        match *self.binding(level) {
            Binding::Current(ref field) => field.clone(),
            Binding::Dense { start, len } => {
                let count = self.writer.iota(0, &[len]);
                let tensor = if start == 0 { count } else { self.writer.with_int("add", &count, start) };
                Field { tensor, levels: vec![level] }
            }
        }
    }

    pub fn field(&mut self, expr: Expr) -> Field {
        let facts = self.tape.facts(expr);
        let binds = |frame: &Frame| {
            frame.bindings.iter().any(|(level, _)| facts.levels >> level & 1 == 1)
                || facts.prior && frame.so_far.is_some()
        };
        let home = self.frames.iter().rposition(binds).unwrap_or(0);
        if let Some(known) = self.frames[home].known.get(&expr) {
            return known.clone();
        }
        // What lies within its home is set aside, so that the operations are written there.
        let frames = self.frames.split_off(home + 1);
        let regions = self.writer.regions.split_off(self.frames[home].depth);
        let field = deep(|| self.compute(expr));
        self.frames[home].known.insert(expr, field.clone());
        self.frames.extend(frames);
        self.writer.regions.extend(regions);
        field
    }

    /// A field, repeated along the dimensions that it lacks.
    pub fn spread(&mut self, field: &Field, space: &Space) -> Tensor {
        let dims: Vec<_> = field.levels.iter().map(|&level| space.dim(level)).collect();
        self.writer.broadcast(&field.tensor, &dims, &space.shape)
    }

    pub fn over(&mut self, expr: Expr, space: &Space) -> Tensor {
        let field = self.field(expr);
        self.spread(&field, space)
    }

    /// Applies operations cell by cell to fields, over all their dimensions.
    pub fn zip(&mut self, fields: &[Field], apply: impl FnOnce(&mut Writer, &[Tensor]) -> Tensor) -> Field {
        let space = Space::union(fields.iter().map(Field::space));
        let tensors: Vec<_> = fields.iter().map(|field| self.spread(field, &space)).collect();
        Field::over(&space, apply(&mut self.writer, &tensors))
    }

    /// The conjunction of conditions, if there is any.
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Field>) -> Option<Field> {
        conditions
            .into_iter()
            .reduce(|a, b| self.zip(&[a, b], |writer, both| writer.apply("and", &[&both[0], &both[1]])))
    }

    pub fn zero(&mut self, ty: Type) -> Field {
        Field::scalar(self.writer.filled(0.0, ty, &[]))
    }
}
