//! Old versions of the format, and damaged files.

use crate::{random, sample, trials};
use esmc::Backend;
use esmc::circuit::Circuit;
use esmc_circuit::{DecodeError, checksum, decode};
use fastrand::Rng;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn seal(mut body: Vec<u8>) -> Vec<u8> {
    body.extend(checksum(&body).to_le_bytes());
    esmc_testsuite::keep_seed("circuit", &body);
    body
}

/// `y = 1 + 2x` for a whole `x` from 0 to 9, as far as each version can say so. No checksum.
fn line(version: u32) -> Vec<u8> {
    let since = |first, bytes: Vec<u8>| if version >= first { bytes } else { Vec::new() };
    let parts = [
        b"HWCIRC\0\0".to_vec(),
        words(&[version, 0, 1, 2, 0, 1, 1]),
        since(3, words(&[0])),
        [0.0, 9.0].map(f64::to_le_bytes).concat(),
        since(2, 1_f64.to_le_bytes().to_vec()),
        since(3, words(&[u32::MAX, 0])),
        words(&[1]),
        words(&[1, 1, 1, 0, 0, 0, 0, 0]),
        words(&[1_f32.to_bits(), 0, 1, 0, 2_f32.to_bits()]),
    ];
    parts.concat()
}

#[test]
fn versions_1_to_3_are_read_and_grids_start_at_2() {
    for version in 1..=3 {
        let mut evaluator = Circuit::from_bytes(&seal(line(version))).unwrap().evaluator(Backend::Interp);
        assert_eq!(evaluator.run(&[4.0]).unwrap(), [9.0]);
        assert_eq!(evaluator.run(&[4.5]).is_ok(), version == 1);
    }
    for version in [0, 4] {
        assert_eq!(decode(&seal(line(version))).unwrap_err(), DecodeError::Version(version));
    }
}

#[test]
fn an_inconsistent_file_is_refused_with_its_cause() {
    // The position of a word of `line(3)`, its new value, and the cause.
    let cases = [
        (0, 7, "not a circuit"),
        (3, u32::MAX, "too short for the description"),
        (5, u32::MAX, "the header counts 4294967295 values, and the layers make 2"),
        (7, u32::MAX, "too short for the outputs"),
        (8, u32::MAX, "too short for a layer's header"),
        (9, 1, "a value set names cell 1"),
        (11, 0x4030_0000, "cell 0 has the empty range 16.0 to 9.0"),
        (15, 0x4008_0000, "the grid of cell 0, 3.0, is not a binary32 power of two"),
        (16, 0, "the tag of cell 0 is cell 0"),
        (18, 2, "an output is value 2"),
        (19, 2, "layer 0 has 1 rows for 2 values"),
        (20, u32::MAX, "too short for a layer's biases"),
        (29, 0, "layer 0 has row offsets that do not rise"),
        (30, 1, "layer 0 reads value 1, and only 1 come before it"),
        (32, 0, "4 bytes follow the last layer"),
    ];
    for (position, word, cause) in cases {
        let mut body = line(3);
        body.splice(4 * position..body.len().min(4 * position + 4), words(&[word]));
        let message = decode(&seal(body)).expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_cut_file_is_called_truncated_and_a_changed_one_is_refused() {
    let bytes = random::raw(&mut Rng::with_seed(1)).to_bytes("whole");
    for at in 0..bytes.len() {
        assert!(matches!(decode(&bytes[..at]), Err(DecodeError::Truncated { .. })), "cut at {at}");
        let mut changed = bytes.clone();
        changed[at] ^= 4;
        assert!(decode(&changed).is_err(), "changed at {at}");
    }
    let mut changed = bytes;
    changed[16] = b'W';
    assert_eq!(decode(&changed).unwrap_err(), DecodeError::Checksum);
}

fn mutate(body: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(2..body.len() / 4) * 4;
    let word = match rng.usize(..5) {
        0 => return body[at + rng.usize(..4)] ^= 1 << rng.u8(..8),
        1 => return drop(body.drain(at..at + 4)),
        2 => random::pick(rng, &[u32::MAX, 1 << 31, 1 << 24, f32::NAN.to_bits(), f32::INFINITY.to_bits()]),
        _ => rng.u32(..8),
    };
    body[at..at + 4].copy_from_slice(&word.to_le_bytes());
}

/// Whatever is accepted also lowers to a tape that verifies, and runs.
#[test]
fn mutated_files_with_a_repaired_checksum_are_refused_or_run() {
    let mut accepted = 0;
    let mut total = 0;
    for (seed, backends) in trials(600) {
        total += 1;
        let rng = &mut Rng::with_seed(seed);
        let mut body = random::raw(rng).to_bytes("four");
        body.truncate(body.len() - 4);
        (0..rng.usize(1..4)).for_each(|_| mutate(&mut body, rng));
        let file = seal(body);
        let Ok(circuit) = Circuit::from_bytes(&file) else { continue };
        accepted += 1;
        let inputs = sample(&file, 21, rng);
        let run = |backend| circuit.evaluator(backend).run(&inputs).map_err(|error| error.to_string());
        let outcomes: Vec<_> = backends.into_iter().map(run).map(|outcome| format!("{outcome:?}")).collect();
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "seed {seed}: {outcomes:?}");
        assert_eq!(outcomes[0].starts_with("Ok"), circuit.batch(inputs).is_ok(), "seed {seed}: {outcomes:?}");
    }
    assert!((total / 10..total * 9 / 10).contains(&accepted), "{accepted} were accepted");
}
