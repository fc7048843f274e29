//! The gameplay kit: optional plugins for characters, grabbing, ragdolls, vehicles and path joints,
//! with their shared helpers. This file only exports them.
//!
//! The plugins work through the prelude's components, as a game does. Two also use the engine: the
//! character, to adjust its contacts without taking the place of the game's hooks, and the grab, in
//! `grab::engine`. All their state is in components, which snapshots hold.

mod bodies;
mod character;
mod check;
mod edits;
mod grab;
mod move_and_slide;
mod path_joint;
mod poses;
mod ragdoll;
mod rows;
mod transforms;
mod vehicle;

pub use character::{
    CharacterController, CharacterGround, CharacterHit, CharacterHits, CharacterInput,
    CharacterPlugin, CharacterState,
};
pub use grab::{Grab, GrabHand, GrabLag, GrabPlugin};
pub use move_and_slide::{
    DepenetrationConfig, MoveAndSlide, MoveAndSlideConfig, MoveAndSlideHitData,
    MoveAndSlideHitResponse, MoveAndSlideOutput, MoveHitData,
};
pub use path_joint::{JointPath, PathJoint, PathJointPlugin};
pub use ragdoll::{
    BoneJoint, Limb, Ragdoll, RagdollBlend, RagdollBone, RagdollLimbs, RagdollPlugin,
};
pub use vehicle::{
    AntiRollBar, AntiRollBars, Differential, Driven, Drivetrain, Gearbox, SlipCurve, Vehicle,
    VehicleEngine, VehiclePlugin, Wheel, WheelContact, WheelInput, WheelState,
};
