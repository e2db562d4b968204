//! The bytes in which a shared object carries its interface and its plan.
//!
//! The compiler that writes them also supplies the runtime that reads them, so the format has no past to honour.
//! Numbers are little-endian, and a list opens with its length.

use crate::circuit::{CellRule, Domain, Variant};
use crate::lanes::{Buffers, Invocation, Lanes, Retreat, Trial};
use crate::*;

/// A value that can be written as bytes and read back.
pub trait Wire: Sized {
    /// Appends the value.
    fn put(&self, out: &mut Vec<u8>);

    /// Reads a value from the front of `bytes`. `None` if they are cut short or memory runs out.
    fn take(bytes: &mut &[u8]) -> Option<Self>;

    /// Appends a run of values.
    fn put_all(values: &[Self], out: &mut Vec<u8>) {
        values.iter().for_each(|value| value.put(out));
    }

    /// Reads a run of `len` values into `into`, which has room.
    fn take_all(bytes: &mut &[u8], len: usize, into: &mut Vec<Self>) -> Option<()> {
        (0..len).try_for_each(|_| Self::take(bytes).map(|value| into.push(value)))
    }
}

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        bytes.split_off_first().copied()
    }

    fn put_all(values: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(values);
    }

    fn take_all(bytes: &mut &[u8], len: usize, into: &mut Vec<u8>) -> Option<()> {
        bytes.split_off(..len).map(|run| into.extend_from_slice(run))
    }
}

impl Wire for i64 {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.to_le_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(i64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        T::put_all(self, out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let len = usize::take(bytes)?;
        let mut values = Vec::new();
        values.try_reserve_exact(len).ok()?;
        T::take_all(bytes, len, &mut values)?;
        Some(values)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        out.extend(self.bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        String::from_utf8(Wire::take(bytes)?).ok()
    }
}

impl Wire for Call {
    fn put(&self, out: &mut Vec<u8>) {
        self.name().to_owned().put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        String::take(bytes).map(|name| Call::named(&name))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

/// Types that travel as another type.
macro_rules! converted {
    ($($name:ty as $carrier:ty: $there:expr, $back:expr;)*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                <$carrier>::put(&$there(*self), out);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                <$carrier>::take(bytes).map($back)
            }
        }
    )*};
}

converted! {
    bool as u8: u8::from, |byte| byte != 0;
    i32 as i64: i64::from, |number| number as i32;
    usize as i64: |count| count as i64, |count| count as usize;
    f64 as i64: |x| f64::to_bits(x) as i64, |bits| f64::from_bits(bits as u64);
    f32 as i32: |x| f32::to_bits(x) as i32, |bits| f32::from_bits(bits as u32);
    Size as usize: Size::index, Size::new;
    Input as usize: Input::index, Input::new;
    Port as usize: Port::index, Port::new;
    Function as usize: Function::index, Function::new;
}

/// Structures, field by field.
macro_rules! structures {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some($name { $($field: Wire::take(bytes)?),* })
            }
        }
    )*};
}

structures! {
    Lanes { width, order, is_amount, own, shared, has_own_stops, buffers, prepare, attempts, trial, retreat, why_no_retreat }
    Retreat { steps, weights, next_weights, sums, next_sums, finish, slopes, inputs, underived }
    Trial { calls, state, error, bow, skew, solve, side, gamma }
    Buffers { own, staged, constants, tolerances, segment, state, next_state, control, next_control }
    Invocation { entry, arguments, results }
    Poly { constant, terms }
    Extent { max, size }
    Interface { name, sizes, inputs, ports, states, observed, entries, faults, events, underived, feeds }
    Feed { input, source, file_variable, unit_conversion }
    Event { name, trigger, saves, saves_first, assignments }
    Assignment { target, value, present }
    Schedule { times, interval, offset }
    Variable { name, units, description, shape, axes, lower, upper, lower_name, upper_name, has_records, origin }
    SizeDecl { name, max }
    InputDecl { variable, cadence, default }
    PortDecl { name, ty, len }
    State { variable, offset, has_initial }
    Signature { call, arguments, results }
    FaultSite { first, rule, shape, sweep, causes }
    Plan { kept_bytes, slab_bytes, scratch_bytes, images, inputs, constant, segment, entries, observe }
    Domain { cells }
    CellRule { low, high, step, variant, values }
    Variant { tag, value }
    Place { base, offset }
    InputPlace { values, provided }
    EntryPlan { steps, status }
    ObservePlan { steps, needs, values }
    Observable { value, status }
    Fleeting { step, place }
    Kernel { extent, advance, stages, work }
    Stage { function, extent, lag, lead }
}

/// Enumerations: a tag, then the variant's fields, each given as `field: binding`.
macro_rules! enumerations {
    ($($name:ident { $($tag:literal => $variant:ident $({ $($field:tt: $binding:ident),* })?),* $(,)? })*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $($name::$variant { $($($field: $binding),*)? } => {
                        out.push($tag);
                        $($($binding.put(out);)*)?
                    })*
                }
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                match u8::take(bytes)? {
                    $($tag => Some($name::$variant { $($($field: Wire::take(bytes)?),*)? }),)*
                    _ => None,
                }
            }
        }
    )*};
}

enumerations! {
    Origin { 0 => Declared, 1 => Added, 2 => StartTime, 3 => StartValue { 0: state } }
    Type { 0 => F64, 1 => F32, 2 => Int, 3 => Bool }
    Trigger {
        0 => Schedule { 0: schedule },
        1 => Condition { value: value, stops: stops },
        2 => Crossing { values: values, direction: direction, right_of_root: right_of_root },
    }
    Cadence { 0 => Const, 1 => Segment, 2 => Continuous }
    Advance { 0 => Whole { unit: unit }, 1 => Blocks { unit: unit, least: least }, 2 => Rows { periodic: periodic } }
    Step { 0 => Kernel { 0: kernel }, 1 => Routine { routine: routine, arguments: arguments, result: result } }
}

impl Wire for Routine {
    fn put(&self, out: &mut Vec<u8>) {
        let (name, numbers) = self.parts();
        (name.to_owned(), numbers).put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let (name, numbers): (String, Vec<usize>) = Wire::take(bytes)?;
        Routine::from_parts(&name, &numbers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_comes_back_whole_or_not_at_all() {
        let extent = Extent { max: 9, size: Some((Size::new(1), 2)) };
        let stages = vec![Stage { function: Function::new(3), extent, lag: -1, lead: 1 }];
        let kernel = Kernel { extent, advance: Advance::Blocks { unit: 8, least: 4 }, stages, work: extent.poly() };
        let plan = Plan { images: vec![(64, vec![1, 2, 3])], segment: vec![Step::Kernel(kernel)], ..Plan::default() };
        let variable = Variable { name: "τ".into(), lower: Some(-0.5), ..Variable::default() };
        let sent = (Interface { observed: vec![variable], ..Interface::default() }, plan);
        let mut bytes = Vec::new();
        sent.put(&mut bytes);
        assert_eq!(Wire::take(&mut &bytes[..]), Some(sent));
        assert!((0..bytes.len()).all(|len| <(Interface, Plan)>::take(&mut &bytes[..len]).is_none()));
    }
}
