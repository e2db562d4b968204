//! The rules for statements.

use super::expression::FreeIndices;
use super::{Check, require};
use crate::{Def, Expr, Extent, MAX_EXTENT, MAX_LEVELS, Node, Poly, Port, Tape, Type, Value, View, cells};

impl Tape {
    pub(super) fn check_statement(&self, value: Value, indices: &mut FreeIndices) -> Check {
        let statement = &self[value];
        require!(statement.rule.index() < self.rules.len(), "its rule is not declared");
        self.check_def(&statement.shape, &statement.def)?;
        let roots = statement.def.roots();
        let fault = statement.fault.as_slice();
        require!(fault.is_empty() || !roots.is_empty(), "only a statement with expressions can fault");
        self.check_all(fault, Type::Int, "a fault")?;
        let mut free = indices.under(&roots)?;
        if let Def::Scatter { fold, .. } = &statement.def {
            free = indices.bind_loops(fold, free)?;
        }
        free.extend(indices.under(fault)?);
        if statement.def.binds_axes() {
            for (level, &extent) in statement.shape.iter().enumerate() {
                free = indices.bind(&Tape::axis_node(level, extent), free)?;
            }
        }
        if let Some(&index) = free.first() {
            return Err(format!("i{} is not bound", self.facts(index).levels.trailing_zeros()));
        }
        self.check_priors(value, &statement.roots())
    }

    /// Whether a statement with this shape and definition may be appended.
    pub(crate) fn check_def(&self, shape: &[Extent], def: &Def) -> Check {
        self.check_shape(shape)?;
        let has_cells = |count: Poly, what: &str| -> Check {
            require!(cells(shape) == count, "{what} has a number of cells that is not that of the shape");
            Ok(())
        };
        let is_number = |expr: Expr| -> Check {
            require!(self.ty(expr) != Type::Bool, "a condition cannot be stored");
            Ok(())
        };
        let input = |input: &crate::Input| self.interface.inputs.get(input.index()).ok_or("the input is not declared");
        match def {
            Def::Argument(port, view) => self.check_view(*port, view, shape),
            Def::Input(which) => has_cells(cells(&input(which)?.variable.shape), "the input"),
            Def::Provided(which) => {
                input(which)?;
                require!(shape.is_empty(), "`provided` is a scalar");
                Ok(())
            }
            Def::Floats(ty, data) => {
                require!(ty.is_float(), "floats cannot be {ty:?}");
                has_cells((data.len() as i64).into(), "the data")
            }
            Def::Ints(data) => has_cells((data.len() as i64).into(), "the data"),
            &Def::Map(body) => is_number(body),
            &Def::Sweep { axis, body, .. } => {
                require!(axis < shape.len(), "an array of rank {} has no axis {axis}", shape.len());
                is_number(body)
            }
            Def::Pack(parts) => {
                let first = *parts.first().ok_or("a pack is empty")?;
                is_number(first)?;
                self.check_all(parts, self.ty(first), "a cell of the pack")?;
                has_cells((parts.len() as i64).into(), "the pack")
            }
            Def::Scatter { fold, subs } => {
                require!(fold.level == 0, "the loops of a scatter start at i0");
                self.check_subscripts(subs, shape.len())?;
                self.check_fold(fold, subs)
            }
            Def::Routine(routine, arguments) => {
                require!(arguments.iter().all(|&value| self[value].ty == Type::F64), "a routine takes binary64");
                let count =
                    |value: &Value| cells(&self[*value].shape).fixed().filter(|&n| n < 1 << 40).map(|n| n as usize);
                let counts: Option<Vec<usize>> = arguments.iter().map(count).collect();
                let len = counts.and_then(|counts| routine.result_len(&counts));
                has_cells((len.ok_or("the arguments do not fit the routine")? as i64).into(), "the routine's result")
            }
        }
    }

    pub(crate) fn check_shape(&self, shape: &[Extent]) -> Check {
        require!(shape.len() <= MAX_LEVELS, "an array has at most {MAX_LEVELS} axes");
        for extent in shape {
            require!((0..=MAX_EXTENT).contains(&extent.max), "an extent is from 0 to {MAX_EXTENT}, not {}", extent.max);
            if let Some((size, more)) = extent.size {
                let longest = self.interface.sizes.get(size.index()).and_then(|decl| decl.max.checked_add(more));
                require!(more >= 0 && longest == Some(extent.max), "an extent does not agree with its size");
            }
        }
        Ok(())
    }

    pub(super) fn check_poly(&self, poly: &Poly) -> Check {
        let mut factors = poly.terms().iter().flat_map(|(factors, _)| factors);
        require!(factors.all(|size| size.index() < self.interface.sizes.len()), "a size is not declared");
        Ok(())
    }

    /// The values of the sizes at which views are tried.
    pub(super) fn trial_sizes(&self) -> impl Iterator<Item = Vec<i64>> {
        let sizes = &self.interface.sizes;
        // The first size, and how much each further one is larger, so that a mix-up of two sizes shows.
        let trials = [(0, 0), (1, 0), (2, 1), (17, 3)].into_iter().take(if sizes.is_empty() { 1 } else { 4 });
        trials.map(move |(least, step)| (0..).zip(sizes).map(|(k, size)| size.max.min(least + step * k)).collect())
    }

    pub(super) fn check_view(&self, port: Port, view: &View, shape: &[Extent]) -> Check {
        let decl = self.interface.ports.get(port.index()).ok_or("the port is not declared")?;
        require!(view.strides.len() == shape.len(), "a view of `{}` needs one stride for each axis", decl.name);
        view.strides.iter().chain([&view.offset]).try_for_each(|poly| self.check_poly(poly))?;
        for sizes in self.trial_sizes().filter(|sizes| shape.iter().all(|extent| extent.len(sizes) > 0)) {
            let reach =
                |(extent, stride): (&Extent, &Poly)| i128::from(extent.len(&sizes) - 1) * i128::from(stride.at(&sizes));
            let start = i128::from(view.offset.at(&sizes));
            let reaches = shape.iter().zip(&view.strides).map(reach);
            let (first, last) = reaches.fold((start, start), |(lo, hi), by| (lo + by.min(0), hi + by.max(0)));
            require!(first >= 0 && last < decl.len.at(&sizes).into(), "a view reaches outside `{}`", decl.name);
        }
        Ok(())
    }

    fn check_priors(&self, value: Value, roots: &[Expr]) -> Check {
        let statement = &self[value];
        for expr in self.postorder_where(roots, |expr| self.facts(expr).prior) {
            let Def::Sweep { axis, .. } = statement.def else { return Err("only a sweep has prior cells".into()) };
            match &self[expr] {
                Node::Prior(ty, subs) => {
                    require!(*ty == statement.ty, "a prior cell is {:?}, not {ty:?}", statement.ty);
                    self.check_subscripts(subs, statement.shape.len())?;
                    let stays = |(level, &sub): (usize, &Expr)| match self[sub] {
                        Node::Index { level: own, .. } if usize::from(own) == level => true,
                        _ => level == axis || statement.shape[level].max <= 1 && self.as_int(sub) == Some(0),
                    };
                    require!(subs.iter().enumerate().all(stays), "a prior cell lies off the sweep's axis");
                }
                Node::Fold(fold) => {
                    require!(usize::from(fold.level) >= statement.shape.len(), "a fold of prior cells shadows an axis");
                }
                _ => {}
            }
        }
        Ok(())
    }
}
