//! A seeded slice of the audit, through the plugin.

use cairn_audit::{Survey, Topic, Trial};
use cairn_examples::audit::Headless;

#[test]
fn random_structures_stand_or_fall_as_statics_says() {
    let scenes: Vec<_> = Survey::scenes(1, Topic::Statics.families()).take(160).collect();
    let survey = Survey::run(&scenes, |parameters| Trial::new(parameters).run(Headless::new));
    let failures = survey.failures().map(|(parameters, fault)| format!("{parameters}: {fault}\n"));
    assert!(survey.total().passes(), "\n{}\n{survey}", failures.collect::<String>());
}
