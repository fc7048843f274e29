//! The overlay's checkboxes for what [`PhysicsDebugPlugin`](crate::PhysicsDebugPlugin) draws. They
//! write the `PhysicsGizmos` in Bevy's `GizmoConfigStore`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_egui::egui::Ui;

use crate::PhysicsGizmos;

#[derive(SystemParam)]
pub(super) struct GizmoSwitches<'w>(Option<ResMut<'w, GizmoConfigStore>>);

impl GizmoSwitches<'_> {
    pub fn show(&mut self, ui: &mut Ui) {
        let Some((_, gizmos)) =
            self.0.as_mut().and_then(|store| store.get_config_mut::<PhysicsGizmos>())
        else {
            ui.label("Add PhysicsDebugPlugin to draw shapes, contacts and joints.");
            return;
        };
        ui.horizontal_wrapped(|ui| {
            let all = PhysicsGizmos::all();
            // A checkbox for some fields. Off sets them to `None`, and on to their values in `all`.
            macro_rules! switch {
                ($label:literal: $($field:ident),*) => {
                    let mut on = [$(gizmos.$field.is_some()),*].contains(&true);
                    if ui.checkbox(&mut on, $label).changed() {
                        $(gizmos.$field = all.$field.filter(|_| on);)*
                    }
                };
            }
            switch!("Shapes": collider_color);
            switch!("Sleep": sleeping_color_multiplier);
            switch!("Axes": axis_lengths);
            switch!("Bounds": aabb_color);
            switch!("Islands": island_color);
            switch!("Contacts": contact_point_color);
            switch!("Impulses": contact_normal_color);
            switch!("Joints": joint_anchor_color, joint_separation_color);
            switch!("Limits": joint_limit_color);
            switch!("Casters": raycast_color, shapecast_color);
        });
    }
}
