//! Tells whether the game can have edited the ECS between physics' last look at it and the step.
//! If not, the step need not scan it again.
//!
//! Bevy raises the world's change tick by one for each system, run condition and observer that it
//! runs. So if one of physics' systems starts at the tick at which the one before it left off,
//! nothing has run between them. Commands can run the game's hooks and raise no tick, so a system of
//! physics that issues any in that time must [interrupt](Watch::interrupt) the watch.

use bevy::ecs::change_detection::Tick;

/// Follows the change tick from each of physics' systems to the next.
#[derive(Default)]
pub(crate) struct Watch {
    /// The tick at which the next system starts if nothing comes before it. It is `None` once the
    /// game may have run.
    next: Option<Tick>,
}

impl Watch {
    /// Starts to watch. The next system is due at `tick`.
    pub fn start(&mut self, tick: Tick) {
        self.next = Some(tick);
    }

    /// Notes that the game's code may run.
    pub fn interrupt(&mut self) {
        self.next = None;
    }

    /// Whether only physics has run since the start, for a system that starts at `now`.
    pub fn check(&mut self, now: Tick) -> bool {
        self.next = self.next.filter(|&due| due == now);
        self.next.is_some()
    }

    /// Notes that the next system is due at `tick`, after work that was all physics' own.
    pub fn expect(&mut self, tick: Tick) {
        self.next = self.next.and(Some(tick));
    }
}

#[cfg(test)]
mod tests {
    use bevy::prelude::*;
    use bevy::time::TimeUpdateStrategy;

    use crate::prelude::*;
    use crate::worlds::Worlds;

    /// A system of physics that the count of ticks leaves out would only cost time, so no other test
    /// would notice it.
    #[test]
    fn the_watch_lasts_into_the_step_unless_the_game_runs() {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, PhysicsPlugins::default()))
            .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
        app.world_mut().spawn((RigidBody::Dynamic, Collider::sphere(0.5)));
        let has_lasted = |app: &App| app.world().resource::<Worlds>().watch.next.is_some();
        (0..3).for_each(|_| app.update());
        assert!(has_lasted(&app));
        app.world_mut().step_physics(std::time::Duration::from_millis(10));
        assert!(has_lasted(&app));

        app.add_systems(PhysicsSchedule, (|| {}).in_set(PhysicsStepSystems::First)).update();
        assert!(!has_lasted(&app));
    }
}
