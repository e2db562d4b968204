//! Formulas, in the operators of the `.esm` format.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// A variable of a mechanism.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);

/// A rate law of a mechanism, which becomes a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LawId(pub usize);

/// A formula. A clone shares it.
#[derive(Clone)]
pub struct Expr(Rc<Node>);

struct Node {
    kind: Kind,
    size: usize,
    depth: usize,
    preset: Option<f64>,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Kind {
    /// The bits of a finite number.
    Number(u64),
    Variable(VariableId),
    Time,
    /// A parameter of the law whose body this is in, by position.
    Parameter(usize),
    Apply(Op, Vec<Expr>),
    Call(LawId, Vec<Expr>),
}

macro_rules! operators {
    ($($variant:ident $name:literal |$x:ident| $value:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($variant,)* }

        impl Op {
            /// The spelling in a document.
            pub fn name(self) -> &'static str {
                match self { $(Op::$variant => $name,)* }
            }

            fn value(self, operands: &[f64]) -> f64 {
                match self { $(Op::$variant => { let $x = operands; $value })* }
            }
        }
    };
}

operators! {
    Add "+" |x| x.iter().sum(),
    Sub "-" |x| x[0] - x[1],
    Mul "*" |x| x.iter().product(),
    Div "/" |x| x[0] / x[1],
    Pow "^" |x| x[0].powf(x[1]),
    Neg "-" |x| -x[0],
    Min "min" |x| x.iter().copied().fold(f64::INFINITY, f64::min),
    Max "max" |x| x.iter().copied().fold(f64::NEG_INFINITY, f64::max),
    Abs "abs" |x| x[0].abs(),
    Floor "floor" |x| x[0].floor(),
    Ceil "ceil" |x| x[0].ceil(),
    Exp "exp" |x| x[0].exp(),
    Log "log" |x| x[0].ln(),
    Log10 "log10" |x| x[0].log10(),
    Sqrt "sqrt" |x| x[0].sqrt(),
    Sin "sin" |x| x[0].sin(),
    Cos "cos" |x| x[0].cos(),
    Tan "tan" |x| x[0].tan(),
    Asin "asin" |x| x[0].asin(),
    Acos "acos" |x| x[0].acos(),
    Atan "atan" |x| x[0].atan(),
    Atan2 "atan2" |x| x[0].atan2(x[1]),
    Sinh "sinh" |x| x[0].sinh(),
    Cosh "cosh" |x| x[0].cosh(),
    Tanh "tanh" |x| x[0].tanh(),
    Lt "<" |x| f64::from(x[0] < x[1]),
    Le "<=" |x| f64::from(x[0] <= x[1]),
    Gt ">" |x| f64::from(x[0] > x[1]),
    Ge ">=" |x| f64::from(x[0] >= x[1]),
    Eq "==" |x| f64::from(x[0] == x[1]),
    Ne "!=" |x| f64::from(x[0] != x[1]),
    And "and" |x| f64::from(x.iter().all(|&x| x != 0.0)),
    Or "or" |x| f64::from(x.iter().any(|&x| x != 0.0)),
    Not "not" |x| f64::from(x[0] == 0.0),
    IfElse "ifelse" |x| if x[0] != 0.0 { x[1] } else { x[2] },
}

impl Op {
    /// Whether it takes any number of operands, and folds them from the left.
    pub fn is_variadic(self) -> bool {
        matches!(self, Op::Add | Op::Mul | Op::And | Op::Or | Op::Min | Op::Max)
    }

    /// Whether its last bit depends on the mathematical library. Such operations are left to esmc's own.
    fn is_elementary(self) -> bool {
        use Op::*;
        matches!(self, Pow | Exp | Log | Log10 | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh)
    }
}

impl Expr {
    fn new(kind: Kind, preset: Option<f64>) -> Expr {
        let operands = kind.operands();
        let size = operands.iter().fold(1_usize, |size, operand| size.saturating_add(operand.size()));
        let depth = 1 + operands.iter().map(Expr::depth).max().unwrap_or(0);
        Expr(Rc::new(Node { kind, size, depth, preset }))
    }

    /// `preset` is the variable's value at the defaults, if it has one.
    pub fn variable(id: VariableId, preset: Option<f64>) -> Expr {
        Expr::new(Kind::Variable(id), preset)
    }

    pub fn time() -> Expr {
        Expr::new(Kind::Time, None)
    }

    pub fn parameter(position: usize) -> Expr {
        Expr::new(Kind::Parameter(position), None)
    }

    pub fn call(law: LawId, arguments: Vec<Expr>) -> Expr {
        Expr::new(Kind::Call(law, arguments), None)
    }

    /// An operation. Exact arithmetic on numbers is done at once.
    pub fn apply(op: Op, operands: impl Into<Vec<Expr>>) -> Expr {
        let mut operands = operands.into();
        if op.is_variadic() && operands.len() == 1 {
            return operands.remove(0);
        }
        let presets: Option<Vec<f64>> = operands.iter().map(Expr::preset).collect();
        let preset = presets.map(|presets| op.value(&presets)).filter(|value| value.is_finite());
        let is_foldable = !op.is_elementary() && operands.iter().all(|operand| operand.number().is_some());
        match preset {
            Some(value) if is_foldable => value.into(),
            _ => Expr::new(Kind::Apply(op, operands), preset),
        }
    }

    /// The product of those factors that are not 1.
    pub fn product(factors: impl IntoIterator<Item = Expr>) -> Expr {
        let factors: Vec<Expr> = factors.into_iter().filter(|factor| factor.number() != Some(1.0)).collect();
        if factors.is_empty() { 1.0.into() } else { Expr::apply(Op::Mul, factors) }
    }

    pub fn then(self, op: Op) -> Expr {
        Expr::apply(op, [self])
    }

    pub fn pow(self, exponent: impl Into<Expr>) -> Expr {
        match exponent.into() {
            one if one.number() == Some(1.0) => self,
            zero if zero.number() == Some(0.0) => 1.0.into(),
            exponent => Expr::apply(Op::Pow, [self, exponent]),
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    /// The number, if it is one.
    pub fn number(&self) -> Option<f64> {
        if let Kind::Number(bits) = self.0.kind { Some(f64::from_bits(bits)) } else { None }
    }

    /// The variable, if it is one.
    pub fn as_variable(&self) -> Option<VariableId> {
        if let Kind::Variable(id) = self.0.kind { Some(id) } else { None }
    }

    /// Its value when every variable has its default, if they all have one and it calls no law.
    pub fn preset(&self) -> Option<f64> {
        self.0.preset
    }

    /// How many nodes it has when it is written out.
    pub fn size(&self) -> usize {
        self.0.size
    }

    pub fn depth(&self) -> usize {
        self.0.depth
    }
}

impl Kind {
    pub fn operands(&self) -> &[Expr] {
        match self {
            Kind::Apply(_, operands) | Kind::Call(_, operands) => operands,
            Kind::Number(_) | Kind::Variable(_) | Kind::Time | Kind::Parameter(_) => &[],
        }
    }
}

impl From<f64> for Expr {
    /// JSON has no spelling for a number that is not finite, so that becomes the division that gives it.
    fn from(value: f64) -> Expr {
        if value.is_finite() {
            return Expr::new(Kind::Number(value.to_bits()), Some(value));
        }
        Expr::from(if value.is_nan() { 0.0 } else { value.signum() }) / 0.0
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || (self.size() == other.size() && self.kind() == other.kind())
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind().hash(state);
    }
}

macro_rules! arithmetic {
    ($($op:ident $method:ident,)*) => {$(
        impl<R: Into<Expr>> std::ops::$op<R> for Expr {
            type Output = Expr;

            fn $method(self, right: R) -> Expr {
                Expr::apply(Op::$op, [self, right.into()])
            }
        }

        impl<R: Into<Expr>> std::ops::$op<R> for &Expr {
            type Output = Expr;

            fn $method(self, right: R) -> Expr {
                Expr::apply(Op::$op, [self.clone(), right.into()])
            }
        }

        impl std::ops::$op<Expr> for f64 {
            type Output = Expr;

            fn $method(self, right: Expr) -> Expr {
                Expr::apply(Op::$op, [self.into(), right])
            }
        }
    )*};
}

arithmetic! { Add add, Sub sub, Mul mul, Div div, }
