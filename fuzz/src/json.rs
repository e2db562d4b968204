//! Mutations that keep JSON well formed, so that most inputs get past the parser to the rules behind it.

use esmc_testsuite::{bundle, unbundle};
use fastrand::Rng;
use serde_json::{Value, json};
use std::cell::RefCell;

/// How many fields of earlier inputs are remembered.
const REMEMBERED: usize = 4096;

/// Numbers at which sizes, subscripts and exponents go wrong.
const EDGES: [i64; 10] = [0, 1, -1, 2, 3, 17, i32::MAX as i64, 1 << 40, i64::MAX, i64::MIN];

thread_local! {
    /// Fields of earlier inputs, by which one input gains the features of another.
    static FIELDS: RefCell<Vec<(String, Value)>> = const { RefCell::new(Vec::new()) };
}

/// Changes one file of the bundle in `bytes[..len]`, and gives the new length. `None` leaves the input to the fuzzer's
/// own mutations: one time in four, and where the file is not JSON.
pub fn mutate(bytes: &mut [u8], len: usize, most: usize, seed: u32) -> Option<usize> {
    let rng = &mut Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        return None;
    }
    let mut files = unbundle(&bytes[..len], "root.json");
    let chosen = rng.usize(..files.len());
    let mut root: Value = serde_json::from_slice(files[chosen].1).ok()?;
    FIELDS.with_borrow_mut(|earlier| change(&mut root, earlier, rng))?;

    let text = root.to_string();
    files[chosen].1 = text.as_bytes();
    let changed = bundle(files);
    bytes[..most].get_mut(..changed.len())?.copy_from_slice(&changed);
    Some(changed.len())
}

fn change(root: &mut Value, earlier: &mut Vec<(String, Value)>, rng: &mut Rng) -> Option<()> {
    let mut places = Vec::new();
    list_places(root, String::new(), "", &mut places);
    let (pointer, key) = rng.choice(&places)?;
    let field_at = |(pointer, key): &(String, String)| Some((key.clone(), root.pointer(pointer)?.clone()));
    let own = field_at(rng.choice(&places)?)?;
    if earlier.len() == REMEMBERED {
        earlier.swap_remove(rng.usize(..REMEMBERED));
    }
    earlier.push(own.clone());

    // What stood under the same key elsewhere is likely to mean something here.
    let alike: Vec<_> = earlier.iter().filter(|(other, _)| other == key).collect();
    let alike = rng.choice(alike).map(|(_, value)| value.clone());
    let (new_key, new_value) = if rng.bool() { own } else { rng.choice(earlier.iter())?.clone() };
    match (root.pointer_mut(pointer)?, rng.u8(..8)) {
        (Value::Number(number), 0..4) => *number = rng.choice(EDGES)?.into(),
        (Value::Object(fields), 0) => drop(fields.shift_remove(&rng.choice(fields.keys())?.clone())),
        (Value::Object(fields), 1..3) => drop(fields.insert(new_key, new_value)),
        (Value::Object(fields), 3) => fields.extend(alike?.as_object()?.clone()),
        (Value::Array(items), 0) => drop(items.remove(rng.choice(0..items.len())?)),
        (Value::Array(items), 1) => items.push(rng.choice(items.iter())?.clone()),
        (Value::Array(items), 2) => rng.shuffle(items),
        (Value::Array(items), 3) => items.extend(alike?.as_array()?.clone()),
        (place @ Value::String(_), 0) => *place = json!(new_key),
        (place, 4) => *place = new_value,
        (place, _) => *place = alike?,
    }
    Some(())
}

/// The pointer of each value, with the key that it stands under. An item has its array's key, with `[]`.
fn list_places(value: &Value, pointer: String, key: &str, places: &mut Vec<(String, String)>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        list_places(field, format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")), name, places);
    }
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        list_places(item, format!("{pointer}/{position}"), &format!("{key}[]"), places);
    }
    places.push((pointer, key.to_owned()));
}
