//! A seeded slice of the audit, through the plugin.

use cairn_audit::{Survey, Topic, Trial};
use cairn_examples::audit::Headless;

fn assert_passes(topic: Topic) {
    let scenes: Vec<_> =
        Survey::scenes(1, topic.families()).take(10 * topic.families().count()).collect();
    let survey = Survey::run(&scenes, |parameters| Trial::new(parameters).run(Headless::new));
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
