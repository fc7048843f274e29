//! The scenes that the audit draws, and how it names and shrinks them.

use cairn_audit::{
    Bare, Budget, FAMILIES, Fault, FaultKind, Load, Parameters, Severity, Survey, Topic, Trial,
    shrink,
};
use cairn_scenes::{Body, JointKind, Run, Scene};
use glam::Vec3;

fn drawn_scenes(count: usize) -> impl Iterator<Item = Parameters> {
    Survey::scenes(7, FAMILIES).take(count)
}

/// Asserts that the engine has no fault in these scenes, given as the audit prints them.
fn assert_no_fault(lines: &[&str]) {
    for line in lines {
        assert_eq!(Trial::new(&line.parse().unwrap()).run(Bare::new), None, "{line}");
    }
}

#[test]
fn the_draws_span_the_ranges() {
    let all: Vec<_> = drawn_scenes(4000).collect();
    let spans = |of: fn(&Parameters) -> f32, low: f32, high: f32| {
        all.iter().all(|it| (low..=high).contains(&of(it)))
            && all.iter().any(|it| of(it) < 1.2 * low)
            && all.iter().any(|it| of(it) > 0.8 * high)
    };
    assert!(spans(|it| it.size, 0.01, 10.0));
    assert!(spans(|it| (it.count * it.copies) as f32, 2.0, 2000.0));
    assert!(spans(|it| it.mass_ratio, 1.0, 1e5));
    assert!(spans(|it| it.rate as f32, 30.0, 144.0));
    assert!(spans(|it| it.gravity, 1.0, 30.0));
    // On a log scale, a third of three decades is under 10 cm.
    assert!((1200..1470).contains(&all.iter().filter(|it| it.size < 0.1).count()));
}

#[test]
fn a_family_has_the_same_scenes_alone_as_among_the_others() {
    let among = drawn_scenes(5 * FAMILIES.len()).skip(3).step_by(FAMILIES.len());
    assert!(among.eq(Survey::scenes(7, [&FAMILIES[3]]).take(5)));
}

#[test]
fn a_printed_line_parses_to_the_same_scene() {
    for parameters in drawn_scenes(500) {
        assert_eq!(parameters.to_string().parse(), Ok(parameters));
    }
    for parameters in Survey::scenes(7, Topic::Kit.families()).take(500) {
        assert_eq!(Parameters::parse_any(&parameters.to_string()), Ok(parameters));
    }
}

#[test]
fn a_bad_line_is_refused_with_the_reason() {
    for (line, reason) in [
        ("", "the families are stack, pyramid"),
        ("arch,count=62", "from 2 to 61"),
        ("arch,size=NaN", "from 0.01 to 10"),
        ("arch,colour=red", "the keys are size, count"),
        ("net,load=added", "expected steady"),
        ("parked,count=4", "only the audit runs scenes of the kit"),
        ("parked,twin=finer", "does not use this key"),
        ("wall,count=1001,copies=2", "over 2000"),
    ] {
        let message = line.parse::<Parameters>().unwrap_err();
        assert!(message.contains(reason), "{line}: {message}");
    }
}

#[test]
fn scenes_start_with_closed_joints_and_no_overlap() {
    let is_sound = |it: &Parameters| {
        !["misfit", "contradiction", "wedge", "crossed", "volley"].contains(&it.family.name)
    };
    for parameters in drawn_scenes(20 * FAMILIES.len()).filter(is_sound) {
        let scene = Trial::new(&Parameters { crowd: 0, ..parameters }).scene;
        // A tenth of what the judge allows.
        let rounding = 5e-4 * parameters.size;
        let poses = scene.poses();
        let mut pins = scene
            .joints
            .iter()
            .filter(|it| !matches!(it.kind, JointKind::Rod | JointKind::Rope | JointKind::Gear(_)));
        assert!(pins.all(|it| Scene::joint_gap(it, &poses) < rounding), "{parameters}");

        // Nothing moves in so short a step, which only finds the contacts.
        let still = |body: &Body| body.clone().moving(Vec3::ZERO).spinning(Vec3::ZERO);
        let bodies = scene.bodies.iter().map(still).collect();
        let mut run = Run::new(&Scene { rate: 1e5, bodies, gravity: Default::default(), ..scene });
        run.configure(|settings| {
            (settings.measure_accuracy, settings.max_push_speed) = (true, 0.0)
        });
        run.step();
        let overlap = run.world.stats().accuracy.as_ref().unwrap().deepest_overlap;
        assert!(overlap < rounding, "{parameters}: {overlap} m");
    }
}

#[test]
fn the_frames_fill_the_run_and_bring_the_troubles_that_were_asked_for() {
    for parameters in drawn_scenes(20 * FAMILIES.len()) {
        let Trial { scene, frames, .. } = Trial::new(&parameters);
        assert_eq!(frames.iter().map(|frame| frame.steps as usize).sum::<usize>(), scene.steps());
        let edits: usize = frames.iter().map(|frame| frame.edits.len()).sum();
        assert_eq!(edits as u32, parameters.copies * u32::from(parameters.load != Load::Steady));
        let held_up = frames.iter().any(|frame| !frame.delay.is_zero());
        assert_eq!(held_up, matches!(parameters.budget, Budget::Stalls | Budget::SlowSpell));
        assert_eq!(frames.len() < scene.steps(), parameters.budget == Budget::CatchUp);
    }
}

#[test]
fn the_engine_gets_a_small_scene_of_every_family_right() {
    let small =
        |family| Parameters { count: 5, gravity: 1.0, rate: 144, ..Parameters::simplest(family) };
    for parameters in Topic::Statics.families().map(small) {
        assert_eq!(Trial::new(&parameters).run(Bare::new), None, "{parameters}");
    }
}

#[test]
fn shrinking_keeps_what_a_catastrophe_needs_and_nothing_else() {
    let run = |it: &Parameters| {
        let is_catastrophe = it.count >= 10 && it.budget == Budget::Stalls;
        let kind = if is_catastrophe { FaultKind::Collapse } else { FaultKind::Shift };
        Some(Fault { kind, amount: 1.0, body: None, time: 0.0 })
    };
    let line =
        "wall,size=3,count=700,ratio=90,rate=31,tilt=9,copies=2,load=added,budget=stalls,seed=4";
    let large = line.parse().unwrap();
    let (small, _) = shrink((large, run(&large).unwrap()), run);
    let (count, rest) = (small.count, Parameters { count: 2, ..small });
    assert!((10..12).contains(&count));
    assert_eq!(rest.to_string(), "wall,budget=stalls");
}

/// Both structures are nearly mechanisms, in which a slight error of position asks for a large
/// correction.
#[test]
fn a_net_and_a_rack_of_logs_bear_enormous_loads() {
    assert_no_fault(&[
        "net,size=2.96,count=263,ratio=81906,rate=68,gravity=1.4,tilt=43,heading=8,copies=3,seed=9",
        "logs,size=7.11,count=67,ratio=22600,rate=114,gravity=7.63,copies=25,seed=593543",
    ]);
}

/// The engine gives the planks far more inertia than they have, and the spin of that inertia must
/// not turn into energy.
#[test]
fn a_taut_bridge_gains_no_energy_from_a_blow() {
    let line =
        "bridge,size=8.85,count=67,speed=8.69,rate=37,gravity=5.68,tilt=72,heading=186,seed=274260";
    assert_no_fault(&[line]);
}

/// These nets fall by much of a knot's size in a step, and are too large to solve outright.
#[test]
fn small_nets_gain_no_energy_as_their_springs_stiffen() {
    for line in [
        "trampoline,size=0.0133,count=58,speed=4.58,rate=66,gravity=23.4,seed=757597",
        "trampoline,size=0.0124,count=197,ratio=9.22,speed=0.376,rate=44,gravity=1.46,seed=582531",
        "trampoline,size=0.0331,count=225,ratio=24.4,speed=0.462,rate=81,gravity=7.95,seed=346259",
    ] {
        let fault = Trial::new(&line.parse().unwrap()).run(Bare::new);
        assert!(fault.is_none_or(|fault| fault.severity() == Severity::Miss), "{line}: {fault:?}");
    }
}

#[test]
fn paddles_and_sensors_miss_nothing_fast_and_thin_tiles_snag_no_mesh() {
    assert_no_fault(&[
        "paddle,size=0.634,count=6,speed=130,rate=37,gravity=1.47,seed=581608",
        "paddle,size=0.0277,count=3,ratio=3.21,speed=301,rate=99,gravity=3.78,tilt=161,heading=122,seed=433661",
        "paddle,size=0.076,ratio=13.7,speed=429,rate=35,gravity=5.99,seed=736743",
        "gate,size=0.0686,count=4,ratio=22,speed=691,rate=90,gravity=18,seed=479945",
        "gate,size=0.0309,count=7,ratio=4.04,speed=231,rate=33,gravity=25.8,tilt=132,heading=8,seed=864657",
        "seams,size=0.0357,ratio=61.1,speed=30.5,rate=44,gravity=1.83,tilt=121,heading=320,seed=255148",
    ]);
}

#[test]
fn fast_sliders_shaken_boxes_and_carried_gears_hold() {
    assert_no_fault(&[
        "seams,size=0.0203,ratio=6.59,speed=152,rate=44,gravity=1.02,tilt=125,heading=107,seed=663807",
        "seams,size=0.0195,ratio=8.17,speed=98,rate=33,gravity=6.31,seed=452378",
        "target,size=0.0589,speed=162,rate=53,gravity=1.82,tilt=172,heading=262,seed=728562",
        "drawer,size=0.0221,count=6,speed=380,rate=32,gravity=15.8,tilt=51,heading=246,seed=516582",
        "chute,size=0.0177,count=7,ratio=5.65,speed=16.2,rate=34,gravity=9.59,tilt=101,heading=234,seed=918749",
        "paddle,size=0.0615,count=8,ratio=13.2,speed=166,rate=108,gravity=2.04,tilt=80,heading=184,seed=147615",
        "gate,size=0.0265,count=11,ratio=17.2,speed=1360,rate=106,gravity=9.18,seed=543722",
        "gears,size=0.0309,count=10,ratio=22400,speed=56.9,rate=72,gravity=26.8,seed=422920",
    ]);
}

#[test]
fn a_capsule_on_a_ridge_and_a_sheet_at_a_wall_need_no_last_resort() {
    assert_no_fault(&[
        "chute,size=0.0265,count=8,ratio=26.1,speed=101,rate=139,gravity=18.3,seed=553852",
        "meshes,size=0.0112,count=7,ratio=1.77,speed=132,rate=44,gravity=15.4,tilt=56,heading=314,budget=stalls,seed=197414",
    ]);
}

/// The island's refinement is only just worth its price.
#[test]
fn a_bystander_takes_no_optional_work_from_another_island() {
    assert_no_fault(&[
        "chute,size=0.013,ratio=49,speed=147,rate=31,gravity=28.9,tilt=38,heading=165,twin=bystander,seed=615298",
    ]);
}
