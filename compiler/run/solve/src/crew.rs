//! The threads of one run, which its lanes and the integrator's own arithmetic take in turn.

use esmc_ode::Team;
use esmc_runtime::lanes::Threads;
use esmc_runtime::{Error, OwnThreads};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// A clone shares the threads. They start when there is first work for them.
#[derive(Clone)]
pub struct Crew(Rc<Shared>);

struct Shared {
    count: usize,
    threads: OnceCell<Result<RefCell<OwnThreads>, Error>>,
}

impl Crew {
    pub fn new(count: usize) -> Crew {
        Crew(Rc::new(Shared { count, threads: OnceCell::new() }))
    }

    pub fn count(&self) -> usize {
        self.0.count
    }

    pub fn lend<R>(&self, work: impl FnOnce(&mut dyn Threads) -> Result<R, Error>) -> Result<R, Error> {
        work(self.0.started().map_err(Error::clone)?.borrow_mut().lend())
    }

    pub fn team(&self) -> Team {
        if self.count() > 1 { Team::of(self.0.clone()) } else { Team::default() }
    }
}

impl Shared {
    fn started(&self) -> Result<&RefCell<OwnThreads>, &Error> {
        self.threads.get_or_init(|| OwnThreads::new(self.count).map(RefCell::new)).as_ref()
    }
}

impl esmc_ode::Threads for Shared {
    fn run(&self, task: &(dyn Fn() + Sync)) {
        match self.started() {
            Ok(threads) => threads.borrow_mut().lend().run(self.count, &|_| task()),
            // One thread gives the same bits.
            Err(_) => task(),
        }
    }
}
