//! The overlay, in an app that has a `Window` entity but no window and no GPU.

use bevy::camera::RenderTargetInfo;
use bevy::input::ButtonState;
use bevy::input::mouse::MouseButtonInput;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy::window::{PrimaryWindow, WindowEvent};
use bevy_cairn::prelude::*;

#[derive(Resource, Default)]
struct Presses(usize);

/// A camera whose whole view is filled by a collider, which counts the presses on it.
fn wall_behind_the_overlay() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin::default()))
        .add_plugins((bevy::input::InputPlugin, WindowPlugin::default(), DefaultPickingPlugins))
        .init_asset::<Image>()
        .init_asset::<Shader>()
        .add_plugins((PhysicsPlugins::default(), PhysicsPickingPlugin))
        .add_plugins(PhysicsOverlayPlugin::default())
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .init_resource::<Presses>();
    app.finish();
    app.cleanup();

    // The renderer would fill these in.
    let (mut camera, size) = (Camera::default(), Window::default().physical_size());
    camera.computed.target_info = Some(RenderTargetInfo { physical_size: size, scale_factor: 1.0 });
    camera.computed.clip_from_view = Projection::default().get_clip_from_view();
    let world = app.world_mut();
    world.spawn((camera, Transform::from_xyz(0.0, 0.0, 5.0)));
    world
        .spawn(Collider::cuboid(100.0, 100.0, 1.0))
        .observe(|_: On<Pointer<Press>>, mut presses: ResMut<Presses>| presses.0 += 1);
    app
}

/// Whether a click at this point of the window reaches the wall.
fn click(app: &mut App, position: Vec2) -> bool {
    let world = app.world_mut();
    let window = world.query_filtered::<Entity, With<PrimaryWindow>>().single(world).unwrap();
    let button = |state| MouseButtonInput { button: MouseButton::Left, state, window };
    let events: [WindowEvent; 3] = [
        CursorMoved { window, position, delta: None }.into(),
        button(ButtonState::Pressed).into(),
        button(ButtonState::Released).into(),
    ];
    for event in events {
        (0..4).for_each(|_| app.update());
        app.world_mut().write_message(event);
    }
    app.update();
    std::mem::take(&mut app.world_mut().resource_mut::<Presses>().0) > 0
}

#[test]
fn a_click_on_the_overlay_does_not_reach_picking() {
    let mut app = wall_behind_the_overlay();
    // The overlay opens along the right edge.
    let (beside, on) =
        (Vec2::new(100.0, 300.0), Vec2::new(Window::default().width() - 100.0, 300.0));
    assert_eq!([beside, on, beside].map(|point| click(&mut app, point)), [true, false, true]);
    app.world_mut().resource_mut::<PhysicsOverlay>().visible = false;
    assert!(click(&mut app, on));
}
