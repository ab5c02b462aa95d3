//! Files in memory, and every operation on what they hold. The fuzzer uses this too.

use std::sync::Arc;

use weightroom_checkpoint::bytes::{Files, Memory, Span};
use weightroom_checkpoint::export::{self, Format, Options, Output};
use weightroom_checkpoint::open::{self, Input, Opened};
use weightroom_checkpoint::{DType, Index, edit, view};
use weightroom_core::Result;

/// Paths with their contents.
pub type Folder = Vec<(String, Vec<u8>)>;

pub const FORMATS: [Format; 6] =
    [Format::Safetensors, Format::TfBundle, Format::Pytorch, Format::Npz, Format::Keras, Format::Tfjs];

pub struct Disk {
    memory: Arc<Memory>,
    pub opened: Opened,
}

struct Collector<'a>(&'a Memory, Folder);

impl Output for Collector<'_> {
    fn begin(&mut self, name: &str) {
        self.1.push((name.into(), Vec::new()));
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.1.last_mut().unwrap().1.extend(bytes);
        Ok(())
    }

    fn refer(&mut self, Span { file, offset, size }: Span) {
        self.1.last_mut().unwrap().1.extend(&self.0.0[file as usize][offset as usize..][..size as usize]);
    }
}

impl Disk {
    pub fn open(folder: Folder) -> Self {
        let (paths, contents): (Vec<_>, Vec<_>) = folder.into_iter().unzip();
        let memory = Arc::new(Memory(contents));
        let inputs = (0..).zip(paths).map(|(id, path)| Input { id, path }).collect();
        Self { opened: open::open(&Files::new(memory.clone()), inputs), memory }
    }

    pub fn files(&self) -> Files {
        Files::new(self.memory.clone())
    }

    /// A variable's strings, or all its bytes as one item.
    pub fn values(&self, index: &Index, name: &str) -> Result<Vec<Vec<u8>>> {
        if index.get(name)?.dtype == DType::String {
            return view::read_strings(&self.files(), index, name);
        }
        let mut bytes = Vec::new();
        view::read(&self.files(), index, name, &mut |_, chunk| {
            bytes.extend(chunk);
            Ok(())
        })?;
        Ok(vec![bytes])
    }

    pub fn export(&self, index: &Index, format: Format, options: &Options) -> Result<Folder> {
        let mut collector = Collector(&self.memory, Folder::new());
        export::export(&self.files(), index, format, options, &mut collector).map(|()| collector.1)
    }

    pub fn pack(&self, index: &Index) -> Result<Folder> {
        let mut collector = Collector(&self.memory, Folder::new());
        export::pack(&self.files(), index, &mut collector).map(|()| collector.1)
    }

    /// Does all that the page can do. Any of it may fail, and none of it may panic or hang.
    pub fn exercise(&self) {
        for whole in &self.opened.checkpoints {
            assert_eq!(&Index::from_bytes(&whole.to_bytes()), whole);
            view::outline(whole);
            view::list(whole, &view::Query::default(), &|_| true);
            // A small file can describe large tensors, which only take time.
            let small = whole.variables.iter().filter(|variable| variable.data.size().max(variable.count()) < 1 << 14);
            let (names, files): (Vec<String>, _) = (small.map(|it| it.name.clone()).take(200).collect(), &self.files());
            view::overview(files, whole);
            view::verify(files, &edit::select(whole, &names).unwrap());
            // The rest is slower, and the same for most variables.
            let names: Vec<String> = names.iter().step_by(names.len() / 3 + 1).cloned().collect();
            let index = &edit::select(whole, &names).unwrap();
            for name in &names {
                view::describe(index, name).unwrap();
                _ = self.values(index, name);
                _ = view::stats(files, index, name, true);
                _ = view::heatmap(files, index, name, &view::Window::default());
                _ = view::grid(files, index, name, &view::Window { rows: Some(2), ..Default::default() });
                _ = view::tiles(files, index, name, 0, 2);
            }
            _ = view::timeline(files, &[index.clone(), index.clone()]);
            _ = view::compare(files, index, &edit::cast(&edit::strip(index), DType::F16));
            let scopes = vec![None, Some("b/".into())];
            let merged =
                edit::merge(&[index.clone(), index.clone()], &edit::MergeOptions { scopes, ..Default::default() });
            _ = merged.map(|merged| self.export(&merged, Format::TfBundle, &Options::default()));
            FORMATS.into_iter().for_each(|format| _ = self.export(index, format, &Options::default()));
            _ = self.export(index, Format::Pytorch, &Options { nested: true, ..Default::default() });
            _ = self.pack(index);
        }
    }
}
