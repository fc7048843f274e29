//! Assertions on measured figures, which they also print.

/// The greatest of at least one value, all of which must be finite.
pub fn greatest(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().inspect(|value| assert!(value.is_finite())).reduce(f32::max).unwrap()
}

#[track_caller]
pub fn assert_at_most(what: &str, value: f32, most: f32) {
    println!("{what}: {value}");
    assert!(value <= most, "{what}: {value} is over {most}");
}

#[track_caller]
pub fn assert_near(what: &str, value: f32, expected: f32, tolerance: f32) {
    println!("{what}: {value}");
    let near = (value - expected).abs() <= tolerance;
    assert!(near, "{what}: {value} is not within {tolerance} of {expected}");
}
