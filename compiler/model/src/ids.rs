//! The index of each of a model's tables.

crate::index_type! {
    /// A variable of a [`Model`](crate::Model).
    VarId;
    /// An index set of a [`Model`](crate::Model).
    SetId;
    /// A component of a [`Model`](crate::Model).
    ComponentId;
    /// A function table of a [`Model`](crate::Model).
    TableId;
    /// A data source of a [`Model`](crate::Model).
    DataSourceId;
    /// An [`Attribution`](crate::Attribution). Its parts have smaller ids.
    AttributionId;
    /// What the reactions of one system add to one species.
    SumId;
    /// A node of [`Exprs`](crate::Exprs). Its operands have smaller ids.
    ExprId;
    /// The name of a loop index or an operator. Equal names have equal symbols.
    Symbol;
}
