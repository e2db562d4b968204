//! Writes the operations that move cells or combine many of them.

use crate::tensor::{Tensor, list, type_text, types};
use crate::writer::Writer;
use esmc_tape::Type;

fn with_len(shape: &[i64], dim: usize, len: i64) -> Vec<i64> {
    let mut shape = shape.to_vec();
    shape[dim] = len;
    shape
}

fn without(shape: &[i64], dims: &[usize]) -> Vec<i64> {
    (0..shape.len()).filter(|dim| !dims.contains(dim)).map(|dim| shape[dim]).collect()
}

impl Writer {
    /// Dimension `k` of `a` becomes dimension `dims[k]`, and the others repeat it.
    pub fn broadcast(&mut self, a: &Tensor, dims: &[usize], shape: &[i64]) -> Tensor {
        if a.shape == shape {
            return a.clone();
        }
        self.op("broadcast_in_dim", &[a], &format!(", dims = [{}]", list(dims)), a.ty, shape)
    }

    pub fn reshape(&mut self, a: &Tensor, shape: &[i64]) -> Tensor {
        if a.shape == shape { a.clone() } else { self.op("reshape", &[a], "", a.ty, shape) }
    }

    pub fn flatten(&mut self, a: &Tensor) -> Tensor {
        self.reshape(a, &[a.cells()])
    }

    /// Drops dimensions of length 1.
    pub fn squeeze(&mut self, a: &Tensor, dims: &[usize]) -> Tensor {
        self.reshape(a, &without(&a.shape, dims))
    }

    /// Dimension `k` of the result is dimension `dims[k]` of `a`.
    pub fn transpose(&mut self, a: &Tensor, dims: &[usize]) -> Tensor {
        if dims.is_sorted() {
            return a.clone();
        }
        let shape: Vec<_> = dims.iter().map(|&dim| a.shape[dim]).collect();
        self.op("transpose", &[a], &format!(", dims = [{}]", list(dims)), a.ty, &shape)
    }

    /// The `count` cells `first, first + step, ..` along one dimension. The step may be negative or 0.
    pub fn slice(&mut self, a: &Tensor, dim: usize, first: i64, step: i64, count: i64) -> Tensor {
        let shape = with_len(&a.shape, dim, count);
        let last = first + step * (count - 1);
        if count > 1 && step == 0 {
            let cell = self.slice(a, dim, first, 1, 1);
            return self.broadcast(&cell, &(0..shape.len()).collect::<Vec<_>>(), &shape);
        }
        if count > 1 && step < 0 {
            let cells = self.slice(a, dim, last, -step, count);
            return self.text(
                format!("stablehlo.reverse {cells}, dims = [{dim}] : {}", cells.type_text()),
                a.ty,
                &shape,
            );
        }
        if shape == a.shape {
            return a.clone();
        }
        let mut ranges: Vec<_> = a.shape.iter().map(|len| format!("0:{len}")).collect();
        ranges[dim] = format!("{first}:{}{}", last + 1, if step > 1 { format!(":{step}") } else { String::new() });
        self.op("slice", &[a], &format!(" [{}]", list(ranges)), a.ty, &shape)
    }

    /// Adds zeros at both ends of one dimension.
    pub fn pad(&mut self, a: &Tensor, dim: usize, before: i64, after: i64) -> Tensor {
        if before == 0 && after == 0 {
            return a.clone();
        }
        let zero = self.filled(0.0, a.ty, &[]);
        let [low, high, none] = [before, after, 0].map(|len| list(with_len(&vec![0; a.shape.len()], dim, len)));
        let attributes = format!(", low = [{low}], high = [{high}], interior = [{none}]");
        self.op("pad", &[a, &zero], &attributes, a.ty, &with_len(&a.shape, dim, before + a.shape[dim] + after))
    }

    /// Zeros in the shape of `a`, but for the length of one dimension.
    pub fn zeros_along(&mut self, a: &Tensor, dim: usize, len: i64) -> Tensor {
        self.filled(0.0, a.ty, &with_len(&a.shape, dim, len))
    }

    pub fn concatenate(&mut self, parts: &[Tensor], dim: usize) -> Tensor {
        if let [only] = parts {
            return only.clone();
        }
        let shape = with_len(&parts[0].shape, dim, parts.iter().map(|part| part.shape[dim]).sum());
        self.op("concatenate", &parts.iter().collect::<Vec<_>>(), &format!(", dim = {dim}"), parts[0].ty, &shape)
    }

    /// A flat tensor of all the cells of some others, which may be none.
    pub fn join(&mut self, parts: &[Tensor], ty: Type) -> Tensor {
        let flat: Vec<_> = parts.iter().filter(|part| part.cells() > 0).map(|part| self.flatten(part)).collect();
        if flat.is_empty() { self.filled(0.0, ty, &[0]) } else { self.concatenate(&flat, 0) }
    }

    fn starts(&mut self, rank: usize, dim: usize, at: &Tensor) -> Vec<Tensor> {
        (0..rank).map(|other| if other == dim { at.clone() } else { self.int(0, &[]) }).collect()
    }

    /// The cells at a computed position of one dimension, which is clamped. The dimension stays, with length 1.
    pub fn layer(&mut self, a: &Tensor, dim: usize, at: &Tensor) -> Tensor {
        let shape = with_len(&a.shape, dim, 1);
        let starts = self.starts(a.shape.len(), dim, at);
        let operands: Vec<_> = [a].into_iter().chain(&starts).collect();
        self.op("dynamic_slice", &operands, &format!(", sizes = [{}]", list(&shape)), a.ty, &shape)
    }

    /// `a` with other cells at a computed position of one dimension.
    pub fn with_layer(&mut self, a: &Tensor, dim: usize, at: &Tensor, cells: &Tensor) -> Tensor {
        let layer = self.reshape(cells, &with_len(&a.shape, dim, 1));
        let starts = self.starts(a.shape.len(), dim, at);
        let operands: Vec<_> = [a, &layer].into_iter().chain(&starts).collect();
        self.op("dynamic_update_slice", &operands, "", a.ty, &a.shape)
    }

    /// Indexes some dimensions, in ascending order, each by a tensor of one common shape. Positions are clamped.
    /// The result has that shape and then the other dimensions.
    pub fn gather(&mut self, a: &Tensor, dims: &[usize], positions: &[Tensor]) -> Tensor {
        let batch = &positions[0].shape;
        let columns: Vec<_> =
            positions.iter().map(|column| self.reshape(column, &[batch, &[1][..]].concat())).collect();
        let indices = self.concatenate(&columns, batch.len());
        let shape = [batch.clone(), without(&a.shape, dims)].concat();
        let sizes = list(dims.iter().fold(a.shape.clone(), |sizes, &dim| with_len(&sizes, dim, 1)));
        let kept = list(batch.len()..shape.len());
        let dims = list(dims);
        let from = types([a, &indices]);
        let text = format!(
            "\"stablehlo.gather\"({a}, {indices}) {{dimension_numbers = #stablehlo.gather<offset_dims = [{kept}], \
             collapsed_slice_dims = [{dims}], start_index_map = [{dims}], index_vector_dim = {}>, \
             slice_sizes = array<i64: {sizes}>}} : ({from}) -> {}",
            batch.len(),
            type_text(a.ty, &shape)
        );
        self.text(text, a.ty, &shape)
    }

    /// The cells of a flat tensor at some positions.
    pub fn take(&mut self, a: &Tensor, positions: &Tensor) -> Tensor {
        self.gather(a, &[0], std::slice::from_ref(positions))
    }

    /// Combines each update, by the named operation or else by replacing, into a cell of a flat tensor. An update
    /// whose position is beyond the end is dropped.
    pub fn scatter(&mut self, a: &Tensor, positions: &Tensor, updates: &Tensor, combine: Option<&str>) -> Tensor {
        let indices = self.reshape(positions, &[updates.cells(), 1]);
        let updates = self.flatten(updates);
        self.open();
        let [old, new] = [(); 2].map(|()| self.fresh(a.ty, &[]));
        let combined = combine.map_or_else(|| new.clone(), |name| self.apply(name, &[&old, &new]));
        let body = self.close("stablehlo.return", &[combined]);
        let cell = old.type_text();
        let text = format!(
            "\"stablehlo.scatter\"({a}, {indices}, {updates}) ({{ ^bb0({old}: {cell}, {new}: {cell}):\n{body}}}) \
             {{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], \
             scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}} : ({}) -> {}",
            types([a, &indices, &updates]),
            a.type_text()
        );
        self.text(text, a.ty, &a.shape)
    }

    /// Combines along some dimensions by the named operation, in an order of XLA's choosing.
    pub fn reduce(&mut self, name: &str, a: &Tensor, identity: f64, dims: &[usize]) -> Tensor {
        if dims.is_empty() {
            return a.clone();
        }
        let identity = self.filled(identity, a.ty, &[]);
        let shape = without(&a.shape, dims);
        let dims = list(dims);
        let from = types([a, &identity]);
        let to = type_text(a.ty, &shape);
        let head = format!("stablehlo.reduce({a} init: {identity}) applies stablehlo.{name}");
        self.text(format!("{head} across dimensions = [{dims}] : ({from}) -> {to}"), a.ty, &shape)
    }

    /// `offset + Σ strides[dim] * index[dim]` in each cell.
    pub fn positions(&mut self, offset: i64, strides: &[i64], shape: &[i64]) -> Tensor {
        let mut total = self.int(offset, shape);
        for (dim, &stride) in strides.iter().enumerate().filter(|&(_, &stride)| stride != 0) {
            let index = self.iota(dim, shape);
            let term = self.with_int("multiply", &index, stride);
            total = self.apply("add", &[&total, &term]);
        }
        total
    }
}
