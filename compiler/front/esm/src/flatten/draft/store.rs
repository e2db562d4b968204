//! The expressions, and the tables that their ids lead into.

use super::graph::Graph;
use super::sets::Sets;
use super::variables::Variables;
use crate::json::Json;
use esmc_model::{Array, AxisOrder, ExprId, FunctionTable, LeftSide, Table, TableId, VarId, Variable};

/// All that is needed to understand an expression.
pub struct Store {
    pub graph: Graph,
    pub variables: Variables,
    pub sets: Sets,
    pub tables: Table<TableId, FunctionTable>,
    pub axis_order: AxisOrder,
}

/// What a left side defines.
#[derive(Clone, Copy, PartialEq)]
pub struct Target {
    pub variable: VarId,
    pub is_tendency: bool,
}

impl Store {
    pub fn left_side(&self, lhs: ExprId) -> LeftSide<'_> {
        LeftSide::of(&self.graph, lhs)
    }

    /// The variable that a left side is about, by its current name.
    pub fn target(&self, lhs: ExprId) -> Option<Target> {
        let subject = self.left_side(lhs).subject()?;
        Some(Target { variable: self.variables.current(subject.variable), is_tendency: subject.is_rate })
    }

    /// Refuses an array, written at `json`, whose extents are not those of a variable's declared shape.
    pub fn check_fits(&self, array: &Array, variable: VarId, json: &Json) -> Option<()> {
        let Variable { name, shape, .. } = &self.variables[variable];
        let sizes = shape.as_ref().map(|shape| shape.iter().map(|&set| self.sets.size(set)));
        let Some(extents) = sizes.and_then(Iterator::collect::<Option<Vec<usize>>>) else { return Some(()) };
        if array.shape.is_empty() || array.shape == extents || extents.contains(&0) {
            return Some(());
        }
        json.fail("array_shape_mismatch", format!("this array is {:?}, and `{name}` is {extents:?}", array.shape))
    }
}
