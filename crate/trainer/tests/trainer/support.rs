use serde_json::Value;
use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Examples, Inputs, Targets, Task};
use weightroom_core::random::Random;
use weightroom_core::settings::Settings;
use weightroom_core::shapes::count;
use weightroom_core::state::{Source, SourceVariable, State};
use weightroom_engine::{Cpu, on_cpu};
use weightroom_graph::Model;
use weightroom_run::{DataRecord, Run, Saved, file};
use weightroom_trainer::Trainer;

pub const SHAPE: [usize; 3] = [2, 6, 6];

/// Three classes, each with its own bright row among noise.
pub fn data() -> Dataset {
    let examples = |name, total: u32| {
        let mut random = Random::new(1, name, 0);
        let pixel =
            |at: u32| (random.below(100) + if at / 6 % 6 == at / count(&SHAPE) as u32 % 3 { 150 } else { 0 }) as u8;
        let pixels = (0..total * count(&SHAPE) as u32).map(pixel).collect();
        let targets = Targets::Classes((0..total).map(|example| example % 3).collect());
        Examples { inputs: Inputs::Pixels(pixels), targets, count: total as usize }
    };
    let classes = ["a", "b", "c"].map(String::from).to_vec();
    let (train, dev, test) = (examples("train", 50), examples("dev", 21), examples("test", 0));
    Dataset {
        shape: SHAPE.to_vec(),
        task: Task::Classes,
        target_shape: Vec::new(),
        classes,
        scaling: None,
        target_scaling: None,
        train,
        dev,
        test,
    }
}

pub fn model(layers: Value) -> Model {
    Model { layers: serde_json::from_value(layers).unwrap(), input: Some(SHAPE.to_vec()), ..Model::default() }
}

pub fn every_kind_of_state() -> Model {
    model(serde_json::json!([
        { "type": "conv2d", "name": "conv", "filters": 3, "kernel": 3 },
        { "type": "batchnorm", "name": "bn" },
        { "type": "relu" },
        { "type": "flatten" },
        { "type": "dropout", "rate": 0.25 },
        { "type": "dense", "name": "fc", "units": 3 },
    ]))
}

pub fn try_trainer(model: Model, settings: Settings) -> Result<Trainer<Cpu>> {
    trainer_on(data(), model, settings)
}

pub fn trainer_on(data: Dataset, model: Model, settings: Settings) -> Result<Trainer<Cpu>> {
    let record = DataRecord { name: "rows".into(), fingerprint: "rows".into(), ..DataRecord::default() };
    let saved = Saved { model, run: Run { settings, ..Run::new(0, record) }, state: State::new() };
    Trainer::new(saved, Some(data), &Default::default())
}

pub fn trainer(settings: Settings) -> Trainer<Cpu> {
    try_trainer(every_kind_of_state(), Settings { batch_size: 8, ..settings }).unwrap()
}

pub fn train(trainer: &mut Trainer<Cpu>, steps: u64) {
    let goal = trainer.run().step + steps;
    while trainer.run().step < goal {
        on_cpu(trainer.advance(goal - trainer.run().step)).unwrap();
    }
}

pub fn saved(trainer: &mut Trainer<Cpu>) -> Saved {
    on_cpu(trainer.saved()).unwrap()
}

pub fn file_of(trainer: &mut Trainer<Cpu>) -> Vec<u8> {
    let file = on_cpu(trainer.snapshot()).unwrap().file;
    let (mut bytes, tensors) = file.parts();
    tensors.into_iter().for_each(|tensor| bytes.extend_from_slice(tensor));
    bytes
}

pub fn reload(trainer: &mut Trainer<Cpu>) -> Trainer<Cpu> {
    let source = source(&file_of(trainer));
    let model = file::read_model(&source.metadata).unwrap().unwrap();
    let state = file::read_state(&model, &source).unwrap();
    let run = file::read_run(&source.metadata).unwrap().unwrap();
    Trainer::new(Saved { model, run, state }, trainer.data().cloned(), &Default::default()).unwrap()
}

/// Reads a checkpoint with the reference safetensors reader.
pub fn source(file: &[u8]) -> Source {
    let (_, header) = safetensors::SafeTensors::read_metadata(file).unwrap();
    let variable = |(name, tensor): (String, safetensors::tensor::TensorView)| {
        let values: Vec<f32> = match tensor.dtype() {
            safetensors::Dtype::I64 => vec![i64::from_le_bytes(tensor.data().try_into().unwrap()) as f32],
            _ => bytemuck::pod_collect_to_vec(tensor.data()),
        };
        let role = if name.starts_with("optimizer.") { "slot" } else { "weight" }.into();
        SourceVariable {
            name,
            role,
            shape: tensor.shape().to_vec(),
            scalar: Some(values[0].into()),
            values,
            ..Default::default()
        }
    };
    Source {
        metadata: header.metadata().clone().unwrap().into_iter().collect(),
        variables: safetensors::SafeTensors::deserialize(file).unwrap().tensors().into_iter().map(variable).collect(),
        ..Default::default()
    }
}
