//! The buffers that the calls of an integrator pass to one another.

use crate::{Buffer, BufferMut, Error, Instance, zeros};
use esmc_plan::lanes::{Invocation, Lanes, MOST_ARGUMENTS, MOST_RESULTS};
use esmc_plan::{ALIGN, Port};
use std::ops::{Index, IndexMut, Range};

/// One buffer for each port that some call uses.
pub struct Buffers(Vec<Aligned>);

/// Numbers that start on a cache line, so that no row of lanes straddles two.
#[derive(Default)]
pub struct Aligned {
    room: Vec<f64>,
    used: Range<usize>,
}

impl Aligned {
    pub fn new(len: usize) -> Result<Self, Error> {
        let room = zeros(len + ALIGN / size_of::<f64>())?;
        let address = room.as_ptr().addr();
        let start = (address.next_multiple_of(ALIGN) - address) / size_of::<f64>();
        Ok(Aligned { room, used: start..start + len })
    }

    pub fn numbers(&self) -> &[f64] {
        &self.room[self.used.clone()]
    }

    fn numbers_mut(&mut self) -> &mut [f64] {
        &mut self.room[self.used.clone()]
    }
}

impl Buffers {
    pub fn new(instance: &Instance, lanes: &Lanes) -> Result<Self, Error> {
        let of_trial = lanes.trial.iter().flat_map(|trial| trial.calls.iter().chain([&trial.solve]));
        let calls = lanes.attempts.iter().flatten().chain(&lanes.prepare).chain(of_trial);
        let calls = calls.chain(lanes.retreat.iter().flat_map(|back| back.steps.iter().chain(&back.finish)));
        let of_retreat =
            lanes.retreat.iter().flat_map(|back| [&back.weights, &back.sums, &back.next_sums, &back.slopes]);
        let passed = calls.flat_map(|call| call.arguments.iter().chain(&call.results));
        let known = &lanes.buffers;
        // The runtime fills these even if no call reads them, as none does where the rates always fault.
        let filled = [&known.segment, &known.own, &known.staged, &known.constants, &known.state, &known.tolerances];
        Buffers::of_ports(instance, passed.chain(of_retreat).chain(filled))
    }

    pub fn of_ports<'a>(instance: &Instance, ports: impl IntoIterator<Item = &'a Port>) -> Result<Self, Error> {
        let mut buffers: Vec<Aligned> = instance.interface().ports.iter().map(|_| Aligned::default()).collect();
        for port in ports {
            if buffers[port.index()].room.is_empty() {
                buffers[port.index()] = Aligned::new(instance.port_len(*port))?;
            }
        }
        Ok(Buffers(buffers))
    }

    /// Makes one call.
    pub fn invoke(&mut self, instance: &mut Instance, call: &Invocation) -> Result<(), Error> {
        // The results leave the list while they are lent, since the arguments are lent from it too.
        let mut lent: [Aligned; MOST_RESULTS] = Default::default();
        self.exchange(&mut lent, &call.results);
        let mut arguments = [Buffer::F64(&[]); MOST_ARGUMENTS];
        for (argument, &port) in arguments.iter_mut().zip(&call.arguments) {
            *argument = Buffer::F64(&self[port]);
        }
        let mut results = lent.each_mut().map(|buffer| BufferMut::F64(buffer.numbers_mut()));
        let outcome = instance.engine.run_fitted(
            call.entry,
            &arguments[..call.arguments.len()],
            &mut results[..call.results.len()],
        );
        self.exchange(&mut lent, &call.results);
        outcome
    }

    /// Exchanges the buffers of some ports with others.
    pub fn exchange(&mut self, lent: &mut [Aligned], ports: &[Port]) {
        for (buffer, port) in lent.iter_mut().zip(ports) {
            std::mem::swap(buffer, &mut self.0[port.index()]);
        }
    }

    pub fn swap(&mut self, a: Port, b: Port) {
        self.0.swap(a.index(), b.index());
    }

    /// Two different buffers at once.
    pub fn pair(&mut self, ports: [Port; 2]) -> [&mut [f64]; 2] {
        let buffers = self.0.get_disjoint_mut(ports.map(Port::index)).expect("the ports differ");
        buffers.map(Aligned::numbers_mut)
    }
}

impl Index<Port> for Buffers {
    type Output = [f64];

    fn index(&self, port: Port) -> &[f64] {
        self.0[port.index()].numbers()
    }
}

impl IndexMut<Port> for Buffers {
    fn index_mut(&mut self, port: Port) -> &mut [f64] {
        self.0[port.index()].numbers_mut()
    }
}
