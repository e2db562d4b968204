//! Reads a unit string by the format's grammar:
//!
//! ```text
//! unit     := term (('*' | '/')? term)*
//! term     := atom (('^' | '**') exponent)?
//! exponent := '-'? (integer | decimal) | '(' '-'? integer '/' '-'? integer ')'
//! atom     := '1' | symbol | '(' unit ')'
//! ```

use super::powers::Exponent;
use super::registry::Symbol;
use num_traits::CheckedMul;

/// Bytes in a unit string. The limit bounds the parser's depth too.
const LONGEST: usize = 500;

/// Symbols with their exponents, as they are written: nothing is merged or cancelled.
pub type Factors = Vec<(Symbol, Exponent)>;

/// Why a string is no unit.
#[derive(Clone, Debug, PartialEq)]
pub enum Unreadable {
    /// It has this word, which the registry lacks.
    UnknownSymbol(String),
    /// It has this number, which is not 1.
    ScalingFactor(String),
    /// What the grammar wanted, and what was there, which is nothing at the end.
    Expected(&'static str, String),
    /// It has more bytes than a unit may.
    TooLong,
    /// An exponent overflows.
    ExponentTooLarge,
}

pub fn factors(text: &str) -> Result<Factors, Unreadable> {
    if text.len() > LONGEST {
        return Err(Unreadable::TooLong);
    }
    if text.is_empty() {
        return Ok(Factors::new());
    }
    let text = in_ascii(text);
    let mut parser = Parser { rest: &text };
    let factors = parser.unit()?;
    if parser.peek().is_empty() { Ok(factors) } else { Err(parser.expected("`*` or `/`")) }
}

/// Rewrites the signs that the format allows beyond ASCII.
fn in_ascii(text: &str) -> String {
    const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";
    let mut ascii = String::new();
    let mut in_exponent = false;
    for c in text.replace("°C", "degC").replace("°F", "degF").chars() {
        let lowered = RAISED.chars().zip("0123456789-".chars()).find(|pair| pair.0 == c).map(|pair| pair.1);
        if lowered.is_some() && !in_exponent {
            ascii.push('^');
        }
        in_exponent = lowered.is_some();
        match c {
            '·' | '⋅' => ascii.push('*'),
            '\u{B5}' | '\u{3BC}' => ascii.push('u'),
            '\u{2126}' | '\u{3A9}' => ascii.push_str("Ohm"),
            _ => ascii.push(lowered.unwrap_or(c)),
        }
    }
    ascii
}

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// The letters, digits and underscores that `text` starts with.
fn run(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

fn is_integer(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_number(token: &str) -> bool {
    token.split('.').all(is_integer)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next token: a run, a decimal, `**` or one character. It is empty at the end.
    fn peek(&self) -> &'a str {
        let text = self.rest.trim_start_matches(BLANKS);
        let head = run(text);
        let fraction = text[head.len()..].strip_prefix('.').map(run);
        let length = match fraction {
            Some(fraction) if is_integer(head) && is_integer(fraction) => head.len() + 1 + fraction.len(),
            _ if !head.is_empty() => head.len(),
            _ if text.starts_with("**") => 2,
            _ => text.chars().next().map_or(0, char::len_utf8),
        };
        &text[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest.trim_start_matches(BLANKS)[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.next();
        }
        is_next
    }

    fn expected(&self, wanted: &'static str) -> Unreadable {
        Unreadable::Expected(wanted, self.peek().to_owned())
    }

    fn close(&mut self) -> Result<(), Unreadable> {
        if self.eat(")") { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn unit(&mut self) -> Result<Factors, Unreadable> {
        let mut factors = self.term()?;
        while !matches!(self.peek(), "" | ")") {
            let divides = !self.eat("*") && self.eat("/");
            let term = self.term()?;
            factors.extend(if divides { raise(term, -Exponent::ONE)? } else { term });
        }
        Ok(factors)
    }

    fn term(&mut self) -> Result<Factors, Unreadable> {
        let atom = self.atom()?;
        if self.eat("^") || self.eat("**") { raise(atom, self.exponent()?) } else { Ok(atom) }
    }

    fn atom(&mut self) -> Result<Factors, Unreadable> {
        if self.eat("(") {
            let inner = self.unit()?;
            return self.close().map(|()| inner);
        }
        if self.peek() != "%" && run(self.peek()).is_empty() {
            return Err(self.expected("a unit"));
        }
        match self.next() {
            "1" | "dimensionless" => Ok(Factors::new()),
            number if is_number(number) => Err(Unreadable::ScalingFactor(number.to_owned())),
            name => match Symbol::named(name) {
                Some(symbol) => Ok(vec![(symbol, Exponent::ONE)]),
                None => Err(Unreadable::UnknownSymbol(name.to_owned())),
            },
        }
    }

    fn exponent(&mut self) -> Result<Exponent, Unreadable> {
        if !self.eat("(") {
            return self.signed(is_number, "an exponent");
        }
        let above = self.signed(is_integer, "an integer")?;
        if !self.eat("/") {
            return Err(self.expected("`/`"));
        }
        let is_divisor = |token: &str| is_integer(token) && !token.trim_matches('0').is_empty();
        let below = self.signed(is_divisor, "an integer other than 0")?;
        self.close().map(|()| above / below)
    }

    /// A number of the kind that `fits`, which may have a minus before it.
    fn signed(&mut self, fits: fn(&str) -> bool, wanted: &'static str) -> Result<Exponent, Unreadable> {
        let sign = if self.eat("-") { -1 } else { 1 };
        if !fits(self.peek()) {
            return Err(self.expected(wanted));
        }
        let number = self.next();
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = fraction.trim_end_matches('0');
        let digits = format!("{whole}{fraction}").parse::<i32>().ok();
        match digits.zip(10_i32.checked_pow(fraction.len() as u32)) {
            Some((digits, scale)) => Ok(Exponent::new(sign * digits, scale)),
            None => Err(Unreadable::ExponentTooLarge),
        }
    }
}

fn raise(factors: Factors, power: Exponent) -> Result<Factors, Unreadable> {
    let raised = factors.into_iter().map(|(symbol, exponent)| Some((symbol, exponent.checked_mul(&power)?)));
    raised.collect::<Option<_>>().ok_or(Unreadable::ExponentTooLarge)
}

impl Unreadable {
    /// What is wrong, as a clause.
    pub fn reason(&self) -> String {
        match self {
            Unreadable::UnknownSymbol(name) => format!("the format has no unit `{name}`"),
            Unreadable::ScalingFactor(number) => {
                format!("a number other than 1, such as `{number}`, is a scaling factor")
            }
            Unreadable::Expected(wanted, found) if found.is_empty() => format!("expected {wanted} at the end"),
            Unreadable::Expected(wanted, found) => format!("expected {wanted}, and found `{found}`"),
            Unreadable::TooLong => format!("it is longer than {LONGEST} bytes"),
            Unreadable::ExponentTooLarge => "an exponent has more than nine digits".to_owned(),
        }
    }

    /// How it might be mended.
    pub fn advice(&self) -> Option<String> {
        match self {
            Unreadable::UnknownSymbol(name) => respelling(name).map(|known| format!("did you mean `{known}`?")),
            Unreadable::ScalingFactor(_) => {
                Some("put a factor in the value; a rational exponent is spelled `^(p/q)`".to_owned())
            }
            Unreadable::Expected(_, found) if found == "-" => {
                Some("an exponent follows `^`, as in `m s^-1`, and a product is written with `*`".to_owned())
            }
            _ => None,
        }
    }
}

/// The format's spelling of a symbol that other conventions have, or the one nearest to a slip.
fn respelling(name: &str) -> Option<String> {
    let usual = match name {
        "d" | "days" => Some("day"),
        "sec" | "second" | "seconds" => Some("s"),
        "minute" | "minutes" => Some("min"),
        "kelvin" | "Kelvin" | "degK" => Some("K"),
        "radian" | "radians" => Some("rad"),
        "degrees_north" | "degrees_east" => Some("deg"),
        "foot" | "feet" => Some("ft"),
        "mile" | "miles" => Some("mi"),
        "mph" => Some("mi/h"),
        "mole" | "moles" => Some("mol"),
        "t" | "ton" | "tons" => Some("tonne` or `short_ton"),
        _ => None,
    };
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let with_caret = Symbol::named(stem).map(|_| format!("{stem}^{}", &name[stem.len()..]));
    let nearest = || esmc_source::closest(name, Symbol::spellings()).map(String::from);
    usual.map(String::from).or(with_caret).or_else(nearest)
}
