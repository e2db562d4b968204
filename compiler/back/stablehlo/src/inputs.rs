//! A model's inputs, as the two flat tensors that functions take.

use crate::tensor::{Tensor, literal};
use crate::writer::Writer;
use esmc_tape::{Cadence, Input, Interface, Type, cells};

/// Every input of a model.
pub(crate) struct Inputs {
    pub parameters: InputGroup,
    pub forcing: InputGroup,
}

/// The inputs of one cadence, one after another.
pub(crate) struct InputGroup {
    pub blocks: Vec<Block>,
    pub tensor: Tensor,
}

/// Where an input lies in its group.
pub(crate) struct Block {
    pub input: Input,
    pub offset: i64,
}

impl Inputs {
    pub fn of(interface: &Interface) -> Inputs {
        Inputs {
            parameters: InputGroup::new(interface, Cadence::Const, "p"),
            forcing: InputGroup::new(interface, Cadence::Segment, "forcing"),
        }
    }

    /// Functions always take the parameters, but the forcing only if there is any.
    pub fn forcing_if_any(&self) -> Option<&InputGroup> {
        (!self.forcing.blocks.is_empty()).then_some(&self.forcing)
    }

    /// The tensor that holds an input, and where the input starts in it.
    pub fn find(&self, input: Input) -> (&Tensor, i64) {
        let found = [&self.parameters, &self.forcing].into_iter().find_map(|group| {
            let block = group.blocks.iter().find(|block| block.input == input)?;
            Some((&group.tensor, block.offset))
        });
        found.expect("an input is a parameter or a forcing")
    }
}

impl InputGroup {
    fn new(interface: &Interface, cadence: Cadence, name: &str) -> InputGroup {
        let mut blocks = Vec::new();
        let mut len = 0;
        for (number, input) in interface.inputs.iter().enumerate().filter(|(_, input)| input.cadence == cadence) {
            blocks.push(Block { input: Input::new(number), offset: len });
            len += cells(&input.variable.shape).constant();
        }
        InputGroup { blocks, tensor: Tensor { name: name.to_owned(), ty: Type::F64, shape: vec![len] } }
    }

    /// The default of each input, and NaN for one that has none. One value for many cells is written once.
    pub fn defaults(&self, interface: &Interface, writer: &mut Writer) -> Tensor {
        let mut parts = Vec::new();
        // Values that are listed cell by cell share one literal, for as long as they follow one another.
        let mut listed = Vec::new();
        for block in &self.blocks {
            let input = &interface.inputs[block.input.index()];
            let len = cells(&input.variable.shape).constant();
            match input.default.as_deref().unwrap_or(&[f64::NAN]) {
                &[value] if len != 1 => {
                    parts.extend(take_as_table(&mut listed, writer));
                    parts.push(writer.filled(value, Type::F64, &[len]));
                }
                values => listed.extend(values),
            }
        }
        parts.extend(take_as_table(&mut listed, writer));
        writer.join(&parts, Type::F64)
    }
}

fn take_as_table(values: &mut Vec<f64>, writer: &mut Writer) -> Option<Tensor> {
    let shape = [values.len() as i64];
    (!values.is_empty()).then(|| writer.table(values.drain(..).map(|x| literal(Type::F64, x)), Type::F64, &shape))
}
