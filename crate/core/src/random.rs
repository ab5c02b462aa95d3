//! Random numbers as a pure function of a key, so that a run has no generator state to save.
//!
//! Saved runs depend on every value here: a change alters how they continue.

/// SplitMix64, started from a seed and a path such as ("shuffle", epoch).
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let mut random = Self(seed);
        for part in purpose.bytes().map(u64::from).chain([index]) {
            random.0 = random.next_u64() ^ part;
        }
        random
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    pub fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    /// Uniform in `0..limit`.
    pub fn below(&mut self, limit: u32) -> u32 {
        ((u64::from(self.next_u32()) * u64::from(limit)) >> 32) as u32
    }

    /// Uniform in `-1.0..1.0`.
    pub fn signed_unit(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1 << 23) as f32 - 1.0
    }

    /// From the standard normal distribution, by the method of Box and Muller.
    pub fn normal(&mut self) -> f32 {
        let radius = (-2.0 * ((1.0 - self.signed_unit()) / 2.0).ln()).sqrt();
        radius * (std::f32::consts::PI * self.signed_unit()).cos()
    }

    /// `0..count` in random order.
    pub fn permutation(&mut self, count: u32) -> Vec<u32> {
        let mut order: Vec<u32> = (0..count).collect();
        for last in (1..count).rev() {
            order.swap(last as usize, self.below(last + 1) as usize);
        }
        order
    }
}
