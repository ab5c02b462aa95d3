//! A WGSL shader and what it is launched with, as plain data. Its bindings and its `main` are written here, so that an
//! operator writes only the function `run`.
#![cfg_attr(not(feature = "webgpu"), allow(dead_code))]

use std::fmt::Write;

use weightroom_graph::window::Window;

use crate::LANES;

/// Threads in a workgroup: `GROUP` in the shaders.
pub const GROUP: usize = 64;
/// A thread that reads and writes a value or two is taken to last as long as this many multiply-adds.
const LEAST_THREAD_WORK: usize = 32;
/// Where `info.first_group` lies among a launch's words.
const FIRST_GROUP: usize = 1;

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
#[derive(Clone)]
pub struct Launch {
    pub shader: Shader,
    pub constants: Vec<(&'static str, usize)>,
    /// Bindings that hold matrices, and whether their rows are whole vectors.
    pub matrices: Vec<(&'static str, bool)>,
    /// The name and the type of each of `info`'s fields.
    fields: Vec<(&'static str, &'static str)>,
    /// The values of the fields, and then `info.table`.
    pub words: Vec<u32>,
    has_table: bool,
    by_groups: bool,
    pub groups: usize,
    /// About how many multiply-adds a workgroup takes as long as.
    pub group_work: u64,
}

/// How many threads share a row of this width.
pub fn team_for(width: usize) -> usize {
    if width < 16 { 1 } else { (width / 4).next_power_of_two().min(GROUP) }
}

impl Launch {
    /// Calls `run(at)` for each `at` below `count`.
    pub fn threads(shader: Shader, count: usize) -> Self {
        Self { by_groups: false, groups: count.div_ceil(GROUP), ..Self::groups(shader, count) }
    }

    /// Calls `run(group, local)` in every thread of `count` workgroups.
    pub fn groups(shader: Shader, count: usize) -> Self {
        Self {
            shader,
            constants: Vec::new(),
            matrices: Vec::new(),
            fields: vec![("count", "u32"), ("first_group", "u32")],
            words: vec![count as u32, 0],
            has_table: false,
            by_groups: true,
            groups: count,
            group_work: (GROUP * LEAST_THREAD_WORK) as u64,
        }
    }

    /// As [`groups`](Self::groups), with a team of threads for each row. The shader's source must have [`TEAMS`].
    pub fn teams(shader: Shader, rows: usize, width: usize) -> Self {
        Self::groups(shader, (rows * team_for(width)).div_ceil(GROUP)).in_teams(rows, width)
    }

    pub fn in_teams(self, rows: usize, width: usize) -> Self {
        let team = team_for(width);
        let launch = self.constant("TEAM", team).number("rows", rows).number("width", width);
        launch.thread_work(LEAST_THREAD_WORK * width / team)
    }

    /// Says how many multiply-adds each thread takes as long as, so that a long launch can be cut up.
    pub fn thread_work(self, multiply_adds: usize) -> Self {
        Self { group_work: GROUP as u64 * multiply_adds.max(LEAST_THREAD_WORK) as u64, ..self }
    }

    /// The same launch, of only `count` of its workgroups.
    pub fn part(&self, first: usize, count: usize) -> Self {
        let mut part = Self { groups: count, ..self.clone() };
        part.words[FIRST_GROUP] = first as u32;
        part
    }

    pub fn constant(mut self, name: &'static str, value: usize) -> Self {
        self.constants.push((name, value));
        self
    }

    /// Gives the shader `NAME_at(positions)`, which reads four values of a binding, or `set_NAME(at, values, count)`,
    /// which writes the first `count` of four neighbours. If rows are whole vectors, each is one load or store of the
    /// vector that begins at the first position.
    pub fn matrix(mut self, name: &'static str, row_length: usize) -> Self {
        self.matrices.push((name, row_length.is_multiple_of(LANES)));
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
            let (name, mut kind) = binding.split_once(": ").unwrap_or((binding, "f32"));
            let is_read = index < reads.len();
            if let Some(&(_, is_whole)) = self.matrices.iter().find(|(matrix, _)| *matrix == name) {
                kind = if is_whole { "vec4f" } else { "f32" };
                writeln!(text, "{}", accessor(is_read, is_whole).replace("NAME", name))?;
            }
            let access = if is_read { "read" } else { "read_write" };
            writeln!(text, "@group(0) @binding({index}) var<storage, {access}> {name}: array<{kind}>;")?;
            // A binding that is never used would be left out of the pipeline's layout.
            write!(uses, "_ = arrayLength(&{name}); ")?;
        }
        writeln!(text, "@group(0) @binding({}) var<storage, read> info: Info;", reads.len() + writes.len())?;
        writeln!(text, "{}\n{}", include_str!("prelude.wgsl"), source.join("\n"))?;

        let (at, arguments) = if self.by_groups { ("group", "at, local") } else { ("group * GROUP + local", "at") };
        // The builtins stay out of a struct, which would count as non-uniform as a whole and so forbid barriers in `run`.
        writeln!(
            text,
            "@compute @workgroup_size(GROUP) fn main(
                @builtin(workgroup_id) id: vec3u,
                @builtin(local_invocation_index) local: u32,
            ) {{
                {uses}
                let group = info.first_group + id.x;
                let at = {at};
                if at < info.count {{ run({arguments}); }}
            }}"
        )
    }
}

fn accessor(is_read: bool, is_whole: bool) -> &'static str {
    match (is_read, is_whole) {
        (true, true) => "fn NAME_at(at: vec4u) -> vec4f { return NAME[at.x / 4u]; }",
        (true, false) => {
            "fn NAME_at(at: vec4u) -> vec4f { return vec4f(NAME[at.x], NAME[at.y], NAME[at.z], NAME[at.w]); }"
        }
        (false, true) => "fn set_NAME(at: u32, values: vec4f, count: u32) { NAME[at / 4u] = values; }",
        (false, false) => {
            "fn set_NAME(at: u32, values: vec4f, count: u32) {
                for (var lane = 0u; lane < min(count, 4u); lane++) { NAME[at + lane] = values[lane]; }
            }"
        }
    }
}

/// For [`Launch::teams`].
pub const TEAMS: &str = "
// A thread takes the values of its team's row from `first` up to `end`, in steps of TEAM. Past the last row it has none.
struct Share { row: u32, first: u32, end: u32 }

fn share_of(group: u32, local: u32) -> Share {
    let row = (group * GROUP + local) / TEAM;
    let start = row * info.width;
    return Share(row, start + local % TEAM, select(0u, start + info.width, row < info.rows));
}

// Every thread of the workgroup must call these.
fn team_sum(local: u32, value: f32) -> f32 {
    if TEAM == 1u {
        return value;
    }
    publish(local, value);
    return sum_published(local - local % TEAM, TEAM);
}

fn team_max(local: u32, value: f32) -> f32 {
    if TEAM == 1u {
        return value;
    }
    publish(local, value);
    var largest = value;
    for (var i = 0u; i < TEAM; i++) {
        largest = max(largest, published[local - local % TEAM + i]);
    }
    return largest;
}";
