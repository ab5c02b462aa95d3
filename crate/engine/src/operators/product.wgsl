// A matrix product, tiled through workgroup memory. The shader that includes this says what the factors are:
//
//   left_values(layer, line, first), right_values(layer, line, first): four neighbouring values of a line of the factor
//       as it is stored, with zeros past its depth. A line runs along the depth if the factor is BY_DEPTH, else across.
//   finish(layer, row, column, sums): takes four neighbouring sums of a row of the product.
//
// A workgroup makes one tile. Its threads stand ACROSS wide, and each holds BLOCKS by BLOCKS blocks of 4x4 sums. They
// go through the depth together: they load DEPTH of each factor's values for every row and column of the tile, with
// neighbouring threads reading neighbouring vectors, and then each adds its products.

const DOWN = GROUP / ACROSS;
const ROW_BLOCKS = DOWN * BLOCKS;
const COLUMN_BLOCKS = ACROSS * BLOCKS;
const DEPTH_BLOCKS = DEPTH / 4u;
const PITCH = ROW_BLOCKS + COLUMN_BLOCKS;

// For each depth, the left factor's values for the tile's rows, and then the right's for its columns.
var<workgroup> staged: array<vec4f, DEPTH * PITCH>;

// Where four values of a factor lie, and whether they exist. Those that do not are read from position 0, since a load
// past the end of a buffer may make any other load of the shader give zero.
struct Four { at: vec4u, exists: vec4<bool> }

fn four_where(exists: vec4<bool>, at: vec4u) -> Four {
    return Four(select(vec4u(), at, exists), exists);
}

// Where block number `at` lies among those that are loaded together: across, and in depth.
fn place(at: u32, by_depth: u32, across: u32) -> vec2u {
    return select(vec2u(at % across, at / across), vec2u(at / DEPTH_BLOCKS, at % DEPTH_BLOCKS), by_depth == 1u);
}

// Loads block number `at` of the left factor's, or past those, of the right's. A loop stands wherever one will do,
// since a software adapter takes long to compile each load and store.
fn stage(at: u32, layer: u32, tile: vec2u, depth: u32) {
    let is_left = at < DEPTH_BLOCKS * ROW_BLOCKS;
    let by_depth = select(RIGHT_BY_DEPTH, LEFT_BY_DEPTH, is_left) == 1u;
    let block = select(place(at - DEPTH_BLOCKS * ROW_BLOCKS, RIGHT_BY_DEPTH, COLUMN_BLOCKS), place(at, LEFT_BY_DEPTH, ROW_BLOCKS), is_left);
    let corner = vec2u(select(tile.y, tile.x, is_left), depth) + 4u * block;
    let start = select(corner.yx, corner, by_depth);
    var values = mat4x4f();
    for (var i = 0u; i < 4u; i++) {
        var line: vec4f;
        if is_left {
            line = left_values(layer, start.x + i, start.y);
        } else {
            line = right_values(layer, start.x + i, start.y);
        }
        values = mat4x4f(values[1], values[2], values[3], line);
    }
    if by_depth {
        values = transpose(values);
    }
    for (var i = 0u; i < 4u; i++) {
        staged[(4u * block.y + i) * PITCH + select(ROW_BLOCKS, 0u, is_left) + block.x] = values[0];
        values = shifted(values);
    }
}

// Indexing a matrix by a variable would take it out of the registers.
fn shifted(values: mat4x4f) -> mat4x4f {
    return mat4x4f(values[1], values[2], values[3], values[0]);
}

// Each of WGSL's columns is a row of the block.
fn outer(rows: vec4f, columns: vec4f) -> mat4x4f {
    return mat4x4f(rows.x * columns, rows.y * columns, rows.z * columns, rows.w * columns);
}

fn run(group: u32, local: u32) {
    let layer = group / (info.tiles_down * info.tiles_across);
    let first_row = group / info.tiles_across % info.tiles_down * 4u * ROW_BLOCKS;
    let first_column = group % info.tiles_across * 4u * COLUMN_BLOCKS;
    let down = local / ACROSS;
    let across = local % ACROSS;

    // Named one by one, since a compiler may keep an array out of the registers.
    var top_left = mat4x4f();
    var top_right = mat4x4f();
    var bottom_left = mat4x4f();
    var bottom_right = mat4x4f();
    let start = layer * info.layer_step;
    for (var depth = start; depth < min(start + info.layer_depth, info.depth); depth += DEPTH) {
        for (var at = local; at < DEPTH_BLOCKS * PITCH; at += GROUP) {
            stage(at, layer, vec2u(first_row, first_column), depth);
        }
        workgroupBarrier();
        for (var i = 0u; i < DEPTH; i++) {
            let top = staged[i * PITCH + down];
            let near = staged[i * PITCH + ROW_BLOCKS + across];
            top_left += outer(top, near);
            if BLOCKS == 2u {
                let bottom = staged[i * PITCH + DOWN + down];
                let far = staged[i * PITCH + ROW_BLOCKS + ACROSS + across];
                top_right += outer(top, far);
                bottom_left += outer(bottom, near);
                bottom_right += outer(bottom, far);
            }
        }
        workgroupBarrier();
    }

    for (var block = 0u; block < BLOCKS * BLOCKS; block++) {
        let row = first_row + 4u * (block / 2u * DOWN + down);
        let column = first_column + 4u * (block % 2u * ACROSS + across);
        for (var i = 0u; i < 4u; i++) {
            if row + i < info.rows && info.columns > column {
                finish(layer, row + i, column, top_left[0]);
            }
            top_left = shifted(top_left);
        }
        if BLOCKS == 2u {
            top_left = top_right;
            top_right = bottom_left;
            bottom_left = bottom_right;
        }
    }
}
