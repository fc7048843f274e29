//! The world's methods that export the cone complementarity problem of a step, which is its
//! contacts and joints as one system, for other solvers. These methods write only the solver's
//! recorder.

use cairn_ccp::ProblemFile;

use super::World;

impl World {
    /// Has the next step keep its problem for [`take_problem`](Self::take_problem). That changes no
    /// result.
    ///
    /// ```
    /// use cairn_physics::{BodyDesc, ColliderDesc, Pose, Shape, Velocity, World, glam::Vec3};
    ///
    /// let mut world = World::new();
    /// world.add_collider(world.ground(), ColliderDesc::new(Shape::half_space(Vec3::Y)?))?;
    /// let ball = world.add_body(BodyDesc::default(), Pose::at(Vec3::Y * 0.5), Velocity::ZERO)?;
    /// world.add_collider(ball, ColliderDesc::new(Shape::sphere(0.5)?))?;
    ///
    /// world.record_problem();
    /// world.step(0.01)?;
    /// let file = world.take_problem().unwrap();
    /// assert_eq!(file.problem.cones().len(), 1);
    /// file.write(std::io::sink())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn record_problem(&mut self) {
        self.solver.recorder.request();
    }

    /// The problem of the step that was recorded, with the engine's own impulses. It has a friction
    /// cone for each contact point of the awake islands, and then a row for each lock, limit or
    /// drive of their joints. The cones and the single rows of custom constraints are among these.
    ///
    /// Under [`Paper`](crate::Paper) settings, which follow Anitescu and Tasora, a step has just
    /// this one problem. Otherwise the problem is that of each island's last substep, without the
    /// push-out of overlaps, and the impulses aim at Coulomb's law. Where Newton's method ran out
    /// of iterations, the impulses are the ones that it started from.
    ///
    /// There is no problem until that step is solved, nor if its numbers were not finite.
    pub fn take_problem(&mut self) -> Option<ProblemFile> {
        self.solver.recorder.take()
    }
}
