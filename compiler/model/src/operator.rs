//! The scalar operators and the closed registry of functions, with their spellings and arities.

macro_rules! spelled {
    ($(#[$doc:meta])* $type:ident { $($variant:ident $name:literal $least:literal $most:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $type {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in a document.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How many operands it takes.
            pub fn arity(self) -> std::ops::RangeInclusive<usize> {
                match self { $(Self::$variant => $least..=$most,)* }
            }
        }
    };
}

const ANY: usize = usize::MAX;

spelled! {
    /// A scalar operator. Those with many operands fold from the left. A `-` with one operand is [`Op::Neg`].
    Op {
        Add "+" 1 ANY, Sub "-" 2 2, Mul "*" 1 ANY, Div "/" 2 2, Pow "^" 2 2, Neg "neg" 1 1,
        Min "min" 2 ANY, Max "max" 2 ANY, Abs "abs" 1 1, Sign "sign" 1 1, Floor "floor" 1 1, Ceil "ceil" 1 1,
        Exp "exp" 1 1, Log "log" 1 1, Log10 "log10" 1 1, Sqrt "sqrt" 1 1,
        Sin "sin" 1 1, Cos "cos" 1 1, Tan "tan" 1 1, Asin "asin" 1 1, Acos "acos" 1 1, Atan "atan" 1 1,
        Atan2 "atan2" 2 2, Sinh "sinh" 1 1, Cosh "cosh" 1 1, Tanh "tanh" 1 1,
        Asinh "asinh" 1 1, Acosh "acosh" 1 1, Atanh "atanh" 1 1,
        Lt "<" 2 2, Le "<=" 2 2, Gt ">" 2 2, Ge ">=" 2 2, Eq "==" 2 2, Ne "!=" 2 2,
        And "and" 1 ANY, Or "or" 1 ANY, Not "not" 1 1, IfElse "ifelse" 3 3,
    }
}

spelled! {
    /// A function of the closed registry. Its operands are in the format's order.
    Function {
        Year "datetime.year" 1 1, Month "datetime.month" 1 1, Day "datetime.day" 1 1,
        Hour "datetime.hour" 1 1, Minute "datetime.minute" 1 1, Second "datetime.second" 1 1,
        DayOfYear "datetime.day_of_year" 1 1, JulianDay "datetime.julian_day" 1 1,
        IsLeapYear "datetime.is_leap_year" 1 1,
        SearchSorted "interp.searchsorted" 2 2, Linear "interp.linear" 3 3, Bilinear "interp.bilinear" 5 5,
    }
}

impl Function {
    /// The positions of the operands that are numbers to evaluate at. The others are tables and axes.
    pub fn queries(self) -> std::ops::Range<usize> {
        match self {
            Function::Linear => 2..3,
            Function::Bilinear => 3..5,
            _ => 0..1,
        }
    }
}
