use weightroom_run::drawing::normalise;

#[test]
fn a_stroke_anywhere_is_centred_scaled_and_thickened() {
    for (top, left, length) in [(5, 10, 40), (20, 180, 170)] {
        let inked = |at: usize| (top..top + length).contains(&(at / 200)) && (left..left + 4).contains(&(at % 200));
        let ink: Vec<u8> = (0..200 * 200).map(|at| if inked(at) { 255 } else { 0 }).collect();
        let image = normalise(&ink, 200, [28, 28]).unwrap();
        let mass: f32 = image.iter().sum();
        let centre = |position: fn(usize) -> usize| {
            image.iter().enumerate().map(|(at, v)| position(at) as f32 * v).sum::<f32>() / mass
        };
        assert!((centre(|at| at / 28) - 14.0).abs() < 0.1 && (centre(|at| at % 28) - 14.0).abs() < 0.1);
        let height: f32 = image.iter().skip(14).step_by(28).sum();
        assert!((height - 20.0).abs() < 0.5 && (1.8..3.0).contains(&(mass / height)), "{height} high, mass {mass}");
    }
}

#[test]
fn a_blank_pad_is_no_digit() {
    assert_eq!(normalise(&[0; 100], 10, [28, 28]), None);
}
