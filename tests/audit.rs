//! A seeded slice of the audit, through the plugin, and broken runs that the kit's judges must fail.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Parameters, Survey, Topic};
use cairn_examples::audit::{judge, kit};

fn assert_passes(topic: Topic) {
    let scenes: Vec<_> =
        Survey::scenes(1, topic.families()).take(10 * topic.families().count()).collect();
    let survey = Survey::run(&scenes, judge);
    let failures = survey.failures().map(|(parameters, fault)| format!("{parameters}: {fault}\n"));
    assert!(survey.total().passes(), "\n{}\n{survey}", failures.collect::<String>());
}

#[test]
#[ignore = "long"]
fn random_structures_stand_or_fall_as_statics_says() {
    assert_passes(Topic::Statics);
}

#[test]
#[ignore = "long"]
fn random_mechanisms_move_as_dynamics_says() {
    assert_passes(Topic::Motion);
}

#[test]
#[ignore = "long"]
fn nothing_random_passes_through_anything() {
    assert_passes(Topic::Containment);
}

#[test]
#[ignore = "long"]
fn the_kit_does_what_a_player_expects() {
    assert_passes(Topic::Kit);
}

/// Changes the pose or the velocity of every dynamic body, before each step.
type Defect = fn(&mut Transform, &mut Vec3);

/// Asserts that a scene passes, and that with a defect it has a fault with this in its text.
#[track_caller]
fn assert_catches(line: &str, defect: Defect, text: &str) {
    assert_catches_system(
        line,
        move |mut bodies: Query<(&RigidBody, &mut Transform, &mut LinearVelocity)>| {
            for (_, mut pose, mut velocity) in bodies.iter_mut().filter(|it| it.0.is_dynamic()) {
                let (mut new_pose, mut new_velocity) = (*pose, *velocity);
                defect(&mut new_pose, &mut new_velocity);
                pose.set_if_neq(new_pose);
                velocity.set_if_neq(new_velocity);
            }
        },
        text,
    );
}

#[track_caller]
fn assert_catches_system<M>(line: &str, defect: impl IntoSystem<(), (), M>, text: &str) {
    let parameters = Parameters::parse_any(line).unwrap();
    assert_eq!(judge(&parameters), None, "{line}");
    let defect = IntoSystem::into_system(defect).before(PhysicsSystems::First);
    let fault = kit::judge(&parameters, |app| _ = app.add_systems(FixedPostUpdate, defect));
    let fault = fault.expect("a fault").to_string();
    assert!(fault.contains(text), "{line}: {fault}");
}

const DRAG: Defect = |_, velocity| *velocity *= 0.98;
const BOOST: Defect = |_, velocity| *velocity *= 1.1;
const DRIFT: Defect = |pose, _| pose.translation.x += 0.002;

#[test]
fn the_judge_of_characters_sees_creep_flinging_and_escape() {
    assert_catches("character", DRIFT, "creep");
    assert_catches("character", |pose, _| pose.translation.x += 0.5, "flung");
    assert_catches("character", |pose, _| pose.translation.y -= 10.0, "passed through");
}

#[test]
fn the_judges_of_hands_see_a_stuck_load_a_stray_throw_and_a_moved_vase() {
    assert_catches(
        "effort",
        |pose, _| pose.translation = pose.translation.min(Vec3::splat(0.35)),
        "load's travel",
    );
    assert_catches("throw", |_, velocity| *velocity *= 0.9, "hand's path");
    assert_catches("teleport", DRIFT, "vase's travel");
}

#[test]
fn the_judges_of_vehicles_see_wrong_distances_and_forces() {
    assert_catches("parked,size=4,count=4", DRIFT, "creep");
    let lift = |mut cars: Query<Forces, With<Vehicle>>| {
        cars.iter_mut().for_each(|mut car| car.non_waking().apply_linear_acceleration(Vec3::Y));
    };
    assert_catches_system("parked,size=4,count=4", lift, "force on the wheels");
    assert_catches("braking,size=4,count=4,speed=4", DRAG, "stopping distance");
    assert_catches("pulling,size=4,count=4", DRAG, "velocity");
}

#[test]
fn the_judges_see_energy_that_is_made_or_lost() {
    for family in ["drop", "rough", "litter", "deck", "linkage", "coaster"] {
        assert_catches(family, BOOST, "gained");
    }
    assert_catches("coaster", DRAG, "energy of the whole is off");
}

#[test]
fn the_judges_of_rows_see_wrong_motion() {
    assert_catches("bob", DRAG, "angle");
    assert_catches("spring", |_, velocity| *velocity *= 0.9, "position");
    assert_catches("shafts", |_, velocity| *velocity *= 0.5, "speed");
}

#[test]
fn the_judges_see_rows_that_do_not_hold() {
    let fall: Defect = |pose, _| pose.translation.y -= 5.0;
    assert_catches("linkage", fall, "link's gap");
    assert_catches("coaster", fall, "distance from the path");
    let flatten = |mut wheels: Query<&mut Wheel>| {
        wheels.iter_mut().for_each(|mut wheel| (wheel.radius, wheel.travel) = (0.01, 0.01));
    };
    assert_catches_system("drop,speed=1", flatten, "wheel's depth");
}

#[test]
fn the_judges_see_errors_and_state_that_a_snapshot_misses() {
    let spoil =
        |mut cars: Query<&mut Vehicle>| cars.iter_mut().for_each(|mut it| it.steering = f32::NAN);
    assert_catches_system("pulling", spoil, "reported an error");
    let unsaved = |mut bodies: Query<&mut LinearVelocity, With<Mass>>, mut steps: Local<f32>| {
        *steps += 1.0;
        bodies.iter_mut().for_each(|mut velocity| velocity.x += 1e-6 * *steps);
    };
    assert_catches_system("bob", unsaved, "replay");
}
