//! Reflection for the engine's types, so that editors can show a constructor's fields.

use bevy::reflect::reflect_remote;
use cairn_physics::{FillMode, VhacdParameters};

/// Reflects [`FillMode`].
#[reflect_remote(FillMode)]
pub enum RemoteFillMode {
    SurfaceOnly,
    FloodFill { detect_cavities: bool },
}

/// Reflects [`VhacdParameters`].
#[reflect_remote(VhacdParameters)]
pub struct RemoteVhacdParameters {
    pub concavity: f32,
    pub alpha: f32,
    pub beta: f32,
    pub resolution: u32,
    pub plane_downsampling: u32,
    pub convex_hull_downsampling: u32,
    #[reflect(remote = RemoteFillMode)]
    pub fill_mode: FillMode,
    pub convex_hull_approximation: bool,
    pub max_convex_hulls: u32,
}
