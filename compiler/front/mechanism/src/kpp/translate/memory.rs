//! What Fortran's variables hold at one point of the code.

use crate::expr::VariableId;
use crate::fortran::Value;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A variable of Fortran. An argument that is passed by reference shares its caller's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SlotId(pub usize);

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subscript {
    Number(i64),
    /// `ind_X`, whose number is KPP's own.
    Species(VariableId),
    /// A name that only the host knows the number of, in lower case.
    Unknown(String),
}

/// A scalar or a whole array, which have no subscripts, or one element.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub slot: SlotId,
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, PartialEq)]
pub enum Held {
    Value(Value),
    /// Only one branch of an `IF` has assigned it.
    Partly,
}

/// The entry without subscripts stands for every element that has none of its own.
type Elements = BTreeMap<Vec<Subscript>, Held>;

/// A clone shares the elements of each variable until it changes them.
#[derive(Clone, Default)]
pub struct Memory(BTreeMap<SlotId, Rc<Elements>>);

impl Place {
    pub fn whole(slot: SlotId) -> Place {
        Place { slot, subscripts: Vec::new() }
    }
}

impl Memory {
    pub fn get(&self, place: &Place) -> Option<&Held> {
        let elements = self.0.get(&place.slot)?;
        elements.get(&place.subscripts).or_else(|| elements.get(&[][..]))
    }

    pub fn has(&self, slot: SlotId) -> bool {
        self.0.contains_key(&slot)
    }

    pub fn set(&mut self, place: Place, held: Held) {
        if place.subscripts.is_empty() {
            self.0.remove(&place.slot);
        }
        Rc::make_mut(self.0.entry(place.slot).or_default()).insert(place.subscripts, held);
    }

    /// Forgets the local variables of a call that has ended.
    pub fn forget(&mut self, slot: SlotId) {
        self.0.remove(&slot);
    }

    /// How many values it holds.
    pub fn size(&self) -> usize {
        self.0.values().map(|elements| elements.len()).sum()
    }

    /// Each place of a variable that another memory holds differently, the whole of an array before its elements.
    pub fn places_unlike(&self, other: &Memory) -> Vec<Place> {
        let mut places = Vec::new();
        for &slot in self.0.keys().chain(other.0.keys().filter(|slot| !self.0.contains_key(slot))) {
            let [these, those] = [self, other].map(|memory| memory.0.get(&slot));
            if these.zip(those).is_none_or(|(these, those)| !Rc::ptr_eq(these, those)) {
                let mut keys: Vec<_> = these.into_iter().chain(those).flat_map(|elements| elements.keys()).collect();
                keys.sort();
                keys.dedup();
                places.extend(keys.into_iter().map(|subscripts| Place { slot, subscripts: subscripts.clone() }));
            }
        }
        places
    }
}
