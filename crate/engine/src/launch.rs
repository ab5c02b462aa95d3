//! A WGSL shader and what it is launched with, as plain data. Its bindings and its `main` are written here, so that an
//! operator writes only the function `run`.
#![cfg_attr(not(feature = "webgpu"), allow(dead_code))]

use std::fmt::Write;

use weightroom_graph::window::Window;

/// Threads in a workgroup: `GROUP` in the shaders.
pub const GROUP: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// Unique in the engine.
    pub name: &'static str,
    /// Arrays of f32, unless a type follows the name, as in `weights: vec4f`.
    pub reads: &'static [&'static str],
    pub writes: &'static [&'static str],
    pub source: &'static [&'static str],
}

/// Constants are compiled in, so each set of them is a pipeline of its own. Whatever changes from step to step, the
/// batch size included, is a field of `info`.
pub struct Launch {
    pub shader: Shader,
    pub constants: Vec<(&'static str, usize)>,
    /// The name and the type of each of `info`'s fields.
    fields: Vec<(&'static str, &'static str)>,
    /// The values of the fields, and then `info.table`.
    pub words: Vec<u32>,
    has_table: bool,
    by_groups: bool,
    pub groups: usize,
}

impl Launch {
    /// Calls `run(at)` for each `at` below `count`.
    pub fn threads(shader: Shader, count: usize) -> Self {
        Self { by_groups: false, groups: count.div_ceil(GROUP), ..Self::groups(shader, count) }
    }

    /// Calls `run(group, local)` in every thread of `count` workgroups.
    pub fn groups(shader: Shader, count: usize) -> Self {
        let (fields, words) = (vec![("count", "u32")], vec![count as u32]);
        Self { shader, constants: Vec::new(), fields, words, has_table: false, by_groups: true, groups: count }
    }

    pub fn constant(mut self, name: &'static str, value: usize) -> Self {
        self.constants.push((name, value));
        self
    }

    pub fn window(self, window: &Window) -> Self {
        let pairs = [
            (["SIZE_Y", "SIZE_X"], window.size),
            (["STRIDE_Y", "STRIDE_X"], window.stride),
            (["DILATION_Y", "DILATION_X"], window.dilation),
            (["TOP", "LEFT"], window.before),
            (["ROWS", "COLUMNS"], window.input),
            (["OUT_ROWS", "OUT_COLUMNS"], window.output),
        ];
        let constants = pairs.into_iter().flat_map(|(names, values)| names.into_iter().zip(values));
        constants.fold(self, |launch, (name, value)| launch.constant(name, value))
    }

    pub fn number(self, name: &'static str, value: usize) -> Self {
        self.field(name, "u32", &[value as u32])
    }

    pub fn float(self, name: &'static str, value: f32) -> Self {
        self.field(name, "f32", &[value.to_bits()])
    }

    pub fn floats(self, name: &'static str, values: [f32; 2]) -> Self {
        self.field(name, "array<f32, 2>", &values.map(f32::to_bits))
    }

    /// It comes after every other field.
    pub fn table(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        self.words.extend(words);
        // WGSL has no empty arrays.
        self.words.push(0);
        self.has_table = true;
        self
    }

    fn field(mut self, name: &'static str, kind: &'static str, words: &[u32]) -> Self {
        assert!(!self.has_table, "the table comes last");
        self.fields.push((name, kind));
        self.words.extend(words);
        self
    }

    pub fn source(&self) -> String {
        let mut text = String::new();
        self.write_source(&mut text).expect("writing to a string");
        text
    }

    fn write_source(&self, text: &mut String) -> std::fmt::Result {
        writeln!(text, "const GROUP = {GROUP}u;")?;
        for (name, value) in &self.constants {
            writeln!(text, "const {name} = {value}u;")?;
        }
        let fields: Vec<String> = self.fields.iter().map(|(name, kind)| format!("{name}: {kind}")).collect();
        let table = if self.has_table { ", table: array<u32>" } else { "" };
        writeln!(text, "struct Info {{ {}{table} }}", fields.join(", "))?;

        let Shader { reads, writes, source, .. } = self.shader;
        let mut uses = String::new();
        for (index, binding) in reads.iter().chain(writes).enumerate() {
            let (name, kind) = binding.split_once(": ").unwrap_or((binding, "f32"));
            let access = if index < reads.len() { "read" } else { "read_write" };
            writeln!(text, "@group(0) @binding({index}) var<storage, {access}> {name}: array<{kind}>;")?;
            // A binding that is never used would be left out of the pipeline's layout.
            write!(uses, "_ = arrayLength(&{name}); ")?;
        }
        writeln!(text, "@group(0) @binding({}) var<storage, read> info: Info;", reads.len() + writes.len())?;
        writeln!(text, "{}\n{}", include_str!("prelude.wgsl"), source.join("\n"))?;

        let (at, arguments) = if self.by_groups { ("group", "at, local") } else { ("group * GROUP + local", "at") };
        // The builtins stay out of a struct, which would count as non-uniform as a whole and so forbid barriers in `run`.
        // A grid is one line of workgroups, folded into rows when it is too long for one axis.
        writeln!(
            text,
            "@compute @workgroup_size(GROUP) fn main(
                @builtin(workgroup_id) id: vec3u,
                @builtin(num_workgroups) groups: vec3u,
                @builtin(local_invocation_index) local: u32,
            ) {{
                {uses}
                let group = id.y * groups.x + id.x;
                let at = {at};
                if at < info.count {{ run({arguments}); }}
            }}"
        )
    }
}
