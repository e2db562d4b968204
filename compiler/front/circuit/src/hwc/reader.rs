//! Little-endian fields from a slice. A count is checked against the bytes left before it is used,
//! so nothing larger than the file is ever allocated.

use super::error::DecodeError;

pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    pub fn left(&self) -> usize {
        self.bytes.len().saturating_sub(self.at)
    }

    /// The error for a field that was just read and does not fit the rest.
    pub fn inconsistent(&self, cause: impl Into<String>) -> DecodeError {
        DecodeError::Inconsistent { before: self.at, cause: cause.into() }
    }

    /// The next `count` items of `size` bytes, which are the file's `part`.
    pub fn take(&mut self, count: usize, size: usize, part: &'static str) -> Result<&'a [u8], DecodeError> {
        let rest = self.bytes.get(self.at..).unwrap_or_default();
        let taken = count.checked_mul(size).and_then(|length| rest.get(..length));
        let taken = taken.ok_or(DecodeError::Truncated { at: self.at, part })?;
        self.at += taken.len();
        Ok(taken)
    }

    /// The next `count` 32-bit words.
    pub fn words(
        &mut self,
        count: usize,
        part: &'static str,
    ) -> Result<impl Iterator<Item = u32> + use<'a>, DecodeError> {
        let (words, _) = self.take(count, 4, part)?.as_chunks();
        Ok(words.iter().copied().map(u32::from_le_bytes))
    }

    /// The next `N` words, as counts or positions.
    pub fn numbers<const N: usize>(&mut self, part: &'static str) -> Result<[usize; N], DecodeError> {
        let mut numbers = [0; N];
        for (number, word) in numbers.iter_mut().zip(self.words(N, part)?) {
            *number = word as usize;
        }
        Ok(numbers)
    }

    /// The next `count` binary32 numbers.
    pub fn floats(&mut self, count: usize, part: &'static str) -> Result<Vec<f32>, DecodeError> {
        Ok(self.words(count, part)?.map(f32::from_bits).collect())
    }

    /// The next binary64 number.
    pub fn double(&mut self, part: &'static str) -> Result<f64, DecodeError> {
        let [low, high] = self.numbers(part)?;
        Ok(f64::from_bits((high as u64) << 32 | low as u64))
    }
}
