//! Decides which code a section deserves, from the time that it has taken and the time that compiling would.
//!
//! Better code is bought when it would have saved about half of its price by now. A run that ends just then has
//! lost the price, and a longer one gains. Time that a caller foresees counts as time that has been spent.

use esmc_loops::ir::Program;
use std::time::Duration;

/// What LLVM takes on one core for any section.
const SECTION_PRICE: Duration = Duration::from_millis(8);
/// What it takes for each instruction of the loops, at either level.
const QUICK_PRICE: Duration = Duration::from_micros(22);
const THOROUGH_PRICE: Duration = Duration::from_micros(70);
/// Quick code is about this many times as fast as Cranelift's.
const WIDE_SPEEDUP: u32 = 2;
/// Thorough code saves only about a quarter of quick code's time, so that must be this many times its price.
const THOROUGH_PATIENCE: u32 = 2;

/// The kinds of code, from the cheapest to the fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    #[default]
    Cranelift,
    /// The CPU's whole vector width, by LLVM's quickest code generator. Most of the gain is in the width.
    Quick,
    /// The same loops, by the code generator that a library gets.
    Thorough,
}

/// What is known of one section.
#[derive(Default)]
pub struct Account {
    level: Level,
    /// The time so far and the time to come, both as at the present level.
    spent: Duration,
    foreseen: Duration,
    /// What a caller expects the whole of its work to take on Cranelift's code.
    expected: Duration,
    is_heavy: bool,
    instructions: u32,
    /// Whether LLVM's loops are known to have few registers that are wider than Cranelift's.
    is_narrow: bool,
}

impl Account {
    pub fn level(&self) -> Level {
        self.level
    }

    pub fn spend(&mut self, time: Duration) {
        self.spent = self.spent.saturating_add(time);
    }

    /// Counts on `factor` times as much time from now on as has been spent.
    pub fn foresee(&mut self, factor: f64) {
        let seconds = (self.spent.as_secs_f64() * factor).max(0.0);
        self.foreseen = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    }

    /// Counts on at least this much time on Cranelift's code, before any has been spent.
    pub fn expect(&mut self, time: Duration) {
        self.expected = time;
    }

    /// Rules Cranelift out.
    pub fn expect_heavy_use(&mut self) {
        self.is_heavy = true;
    }

    /// Hears of Cranelift's loops, which stand in for LLVM's until those are worth making.
    pub fn guess_from(&mut self, program: &Program) {
        self.instructions = instructions(program);
    }

    /// Hears of LLVM's loops.
    pub fn measure(&mut self, program: &Program) {
        let kinds = || program.functions.iter().flat_map(|body| &body.kinds);
        let wide = kinds().filter(|kind| kind.lanes > esmc_jit::target().max_lanes).count();
        self.is_narrow = 4 * wide <= kinds().count();
        self.instructions = instructions(program);
    }

    /// The level that is worth having, which is at least the present one.
    pub fn deserved(&self) -> Level {
        let price = |each: Duration| SECTION_PRICE + each * self.instructions;
        let expected = if self.level == Level::Cranelift { self.expected } else { Duration::ZERO };
        let time = self.spent.max(self.foreseen).max(expected);
        let time_when_quick = if self.level == Level::Cranelift { time / WIDE_SPEEDUP } else { time };
        let level = if self.is_narrow {
            // Without wider vectors, quick code is no better than Cranelift's.
            if self.is_heavy || time > price(THOROUGH_PRICE) { Level::Thorough } else { Level::Cranelift }
        } else if time_when_quick > price(THOROUGH_PRICE) * THOROUGH_PATIENCE {
            Level::Thorough
        } else if self.is_heavy || time > price(QUICK_PRICE) {
            Level::Quick
        } else {
            Level::Cranelift
        };
        level.max(self.level)
    }

    /// Hears that the section has code of a level from now on.
    pub fn rise_to(&mut self, level: Level) {
        if self.level == Level::Cranelift && level > self.level {
            self.spent /= WIDE_SPEEDUP;
            self.foreseen /= WIDE_SPEEDUP;
        }
        self.level = level;
    }
}

fn instructions(program: &Program) -> u32 {
    let count: usize = program.functions.iter().map(|body| body.instructions().count()).sum();
    count.try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of calls after which a section of 10,000 instructions reaches each level.
    fn rises(is_narrow: bool) -> Vec<(Level, f64)> {
        let mut account = Account { instructions: 10_000, is_narrow, ..Account::default() };
        let mut rises = Vec::new();
        for tenths in 1..100 {
            account.spend(Duration::from_millis(100));
            if account.deserved() > account.level() {
                account.rise_to(account.deserved());
                rises.push((account.level(), f64::from(tenths) / 10.0));
            }
        }
        rises
    }

    #[test]
    fn wide_code_rises_in_two_steps_and_narrow_code_in_one() {
        assert_eq!(rises(false), [(Level::Quick, 0.3), (Level::Thorough, 1.6)]);
        assert_eq!(rises(true), [(Level::Thorough, 0.8)]);
    }

    #[test]
    fn foresight_leaves_out_the_levels_that_would_not_last() {
        let deserved = |factor: f64| {
            let mut account = Account { instructions: 10_000, ..Account::default() };
            account.spend(Duration::from_millis(10));
            account.foresee(factor);
            account.deserved()
        };
        assert_eq!([f64::NAN, -1.0, 10.0].map(deserved), [Level::Cranelift; 3]);
        assert_eq!([100.0, 1000.0, f64::INFINITY].map(deserved), [Level::Quick, Level::Thorough, Level::Thorough]);
    }
}
