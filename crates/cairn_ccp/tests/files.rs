//! Problem files, good and bad.

use cairn_ccp::{Cone, Iteration, Problem, ProblemFile};

const GOOD: &str = r#"{"version": 1, "contacts": 1, "mu": [0.5], "bounds": [[0, null]],
    "q": [-1, 2, 0, -1], "impulses": [0, 0, 0, 0],
    "w": {"rows": [0, 1, 2, 3, 0, 3], "cols": [0, 1, 2, 3, 3, 0], "values": [4, 5, 6, 7, 1, 1]}}"#;

#[test]
fn a_written_problem_reads_back_with_the_same_solution() {
    let cones = vec![Cone::Friction { coefficient: 0.3 }, Cone::Interval { min: -0.1, max: 0.2 }];
    let jacobian = [(0, 1, 1.0), (1, 0, 1.0), (1, 3, 0.5), (2, 2, 1.0), (3, 3, 1.0)];
    let inverse_mass = (0..4).map(|i| (i, i, 1.0 + i as f64));
    let q = vec![-1.0, 2.0, 0.5, -3.0];
    let problem = Problem::matrix_free(cones, 4, jacobian, inverse_mass, q).unwrap();
    let solution = Iteration::default().solve(&problem).unwrap();

    let (mut file, mut json) = (ProblemFile::new(problem), Vec::new());
    file.impulses = Some(solution.impulses);
    file.write(&mut json).unwrap();
    assert!(json.starts_with(br#"{"version":1,"#));
    let read = ProblemFile::read(&json[..]).unwrap();
    assert_eq!(read.problem.cones(), file.problem.cones());
    let again = Iteration::default().assess(&read.problem, read.impulses.unwrap()).unwrap();
    assert!(again.residual < 1e-9 && (again.objective - solution.objective).abs() < 1e-12);
}

#[test]
fn a_file_needs_no_version_and_may_have_other_keys() {
    let json = GOOD.replace(r#""version": 1"#, r#""source": {"name": "elsewhere"}"#);
    assert_eq!(ProblemFile::read(json.as_bytes()).unwrap().problem.dimension(), 4);
}

#[test]
fn a_bad_file_is_refused_with_the_field() {
    for (good, bad, message) in [
        (r#""version": 1"#, r#""version": 2"#, "version: is 2, but must be 1"),
        (r#""contacts": 1"#, r#""contacts": 4000000000"#, "contacts: is 4000000000, but"),
        (r#""contacts": 1"#, r#""contacts": -1"#, "contacts: invalid value"),
        (r#""contacts": 1"#, r#""contacts": 2"#, "mu: has 1 values, but must have 2"),
        (r#""mu""#, r#""friction""#, "file: missing field `mu`"),
        ("[0.5]", "[-0.5]", "mu[0]: is -0.5"),
        ("[0, null]", "[1, 0]", "bounds[0]:"),
        ("[-1, 2, 0, -1]", "[-1, 2, 0]", "q: has 3 values"),
        ("[-1, 2,", "[-1, NaN,", "q[1]:"),
        ("[-1, 2,", "[-1, null,", "q[1]:"),
        ("[-1, 2,", "[-1, 1e200,", "q[1]: is 1e200"),
        ("[0, 0, 0, 0]", "[0]", "impulses: has 1 values"),
        ("3, 0, 3]", "3, 0, 4]", "w.rows[5]: is 4, but must be under 4"),
        ("3, 3, 0]", "3, 3]", "w.cols: has 5 values"),
        ("[4, 5,", "[4, 1e999,", "w.values[1]:"),
        ("[4, 5,", "[4, -5,", "w: is not positive semi-definite"),
        ("1, 1]}", "1, 2]}", "w: is not symmetric"),
        ("]}}", "]}} {}", "file: trailing characters"),
        (GOOD, "", "file: EOF"),
    ] {
        let error = ProblemFile::read(GOOD.replace(good, bad).as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(message), "{bad} gave: {error}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_solved_without_a_panic() {
    let (mut rng, mut opened) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..3000 {
        let mut json = GOOD.as_bytes().to_vec();
        json[rng.usize(..GOOD.len())] = rng.choice(*b"0123456789e-,[]\"").unwrap();
        if let Ok(file) = ProblemFile::read(&json[..]) {
            assert_eq!(Iteration::paper(5).solve(&file.problem).unwrap().sweeps, 5);
            opened += 1;
        }
    }
    assert!((100..2000).contains(&opened));
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("oversized.json");
    std::fs::File::create(&path).unwrap().set_len(ProblemFile::MAX_BYTES + 1).unwrap();
    let error = ProblemFile::open(&path).unwrap_err();
    std::fs::remove_file(path).unwrap();
    assert!(error.fault.starts_with("is larger than"));
}

#[test]
fn a_file_from_a_windows_editor_reads_like_a_clean_one_or_names_its_encoding() {
    let text = format!("{GOOD}\n").replace('\n', "\r\n");
    for text in [format!("\u{feff}{text}"), text] {
        assert_eq!(ProblemFile::read(text.as_bytes()).unwrap().problem.dimension(), 4);
        let encoded: [(Vec<u8>, _); 4] = [
            (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
            (text.encode_utf16().flat_map(u16::to_be_bytes).collect(), "UTF-16"),
            (text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(), "UTF-32"),
            (text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(), "UTF-32"),
        ];
        for (bytes, encoding) in encoded {
            let message = ProblemFile::read(&bytes[..]).unwrap_err().to_string();
            assert_eq!(message, format!("file: is in {encoding}, but must be in UTF-8"));
        }
    }
}

/// The key is in Latin-1, as some editors save it.
#[test]
fn a_key_that_is_not_in_utf_8_is_refused_for_that() {
    let bytes = [&b"{\"gr\xF6\xDFe\": 1, "[..], &GOOD.as_bytes()[1..]].concat();
    let message = ProblemFile::read(&bytes[..]).unwrap_err().to_string();
    assert!(message.contains("must be in UTF-8"), "{message}");
}
