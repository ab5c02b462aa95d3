//! Makes a drawing look as MNIST's digits do: 20 pixels across in a 28-pixel frame, centred by mass.

/// The share of the frame that a digit's longer side takes.
const FILL: f32 = 20.0 / 28.0;
/// The width of a typical MNIST stroke, as a share of the digit's longer side.
const STROKE: f32 = 2.6 / 20.0;
/// Fainter than this is the edge of a stroke.
const INK: u8 = 64;

struct Canvas {
    ink: Vec<u8>,
    width: usize,
}

impl Canvas {
    fn inked(&self) -> impl Iterator<Item = [usize; 2]> {
        self.ink.iter().enumerate().filter(|&(_, &ink)| ink >= INK).map(|(at, _)| [at / self.width, at % self.width])
    }

    /// The longer side of the box around the ink.
    fn extent(&self) -> Option<f32> {
        let side = |axis: usize| {
            let positions = || self.inked().map(|point| point[axis]);
            Some(positions().max()? - positions().min()? + 1)
        };
        Some(side(0)?.max(side(1)?) as f32)
    }

    /// Twice the area over the length of the outline.
    fn stroke_width(&self) -> f32 {
        let is_blank = |row: usize, column: usize| {
            row >= self.ink.len() / self.width || column >= self.width || self.ink[row * self.width + column] < INK
        };
        let on_outline = |&[row, column]: &[usize; 2]| {
            let [above, left] = [row, column].map(|position| position.wrapping_sub(1));
            is_blank(above, column) || is_blank(row + 1, column) || is_blank(row, left) || is_blank(row, column + 1)
        };
        2.0 * self.inked().count() as f32 / self.inked().filter(on_outline).count() as f32
    }

    /// Spreads the ink by `radius` along each row, and transposes the result.
    fn spread(&self, radius: usize) -> Self {
        let height = self.ink.len() / self.width;
        let mut ink = vec![0; height * (self.width + 2 * radius)];
        for (at, &value) in self.ink.iter().enumerate().filter(|&(_, &value)| value > 0) {
            for column in at % self.width..=at % self.width + 2 * radius {
                let spot = &mut ink[column * height + at / self.width];
                *spot = value.max(*spot);
            }
        }
        Self { ink, width: height }
    }
}

/// A `rows` by `columns` image from 0 to 1, or `None` if nothing is drawn. `ink` is whole rows of `width`.
pub fn normalise(ink: &[u8], width: usize, [rows, columns]: [usize; 2]) -> Option<Vec<f32>> {
    let drawn = Canvas { ink: ink.to_vec(), width };
    // A large digit drawn with a fine pen would shrink to a hairline, unlike anything the model has seen.
    let radius = ((STROKE * drawn.extent()? - drawn.stroke_width()) / 2.0).max(0.0) as usize;
    let canvas = drawn.spread(radius).spread(radius);
    let scale = FILL * rows.min(columns) as f32 / canvas.extent()?;

    let points = || {
        let inked = canvas.ink.iter().enumerate().filter(|&(_, &ink)| ink > 0);
        inked.map(|(at, &ink)| ([at / canvas.width, at % canvas.width].map(|at| at as f32 + 0.5), f32::from(ink)))
    };
    let mass: f32 = points().map(|(_, ink)| ink).sum();
    let centre = [0, 1].map(|axis| points().map(|(point, ink)| point[axis] * ink).sum::<f32>() / mass);

    let mut image = vec![0.0f32; rows * columns];
    for (point, ink) in points() {
        // MNIST has its centres of mass in the middle of pixel (14, 14).
        let covered = |axis: usize, length: usize| {
            let start = (point[axis] - 0.5 - centre[axis]) * scale + (length / 2) as f32 + 0.5;
            let cells = start.max(0.0) as usize..((start + scale).ceil().max(0.0) as usize).min(length);
            cells.map(move |cell| (cell, (start + scale).min(cell as f32 + 1.0) - start.max(cell as f32)))
        };
        for (row, height) in covered(0, rows) {
            covered(1, columns).for_each(|(column, width)| image[row * columns + column] += ink * height * width);
        }
    }
    let peak = image.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    Some(image.into_iter().map(|value| value / peak).collect())
}
