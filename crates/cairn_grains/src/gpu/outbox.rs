//! Holds back all work for the queue until the caller says that it may be used. A renderer that
//! shares the queue fails if another thread submits while it configures a surface.

use wgpu::{Buffer, CommandEncoder, Queue};

type Work = Box<dyn FnOnce(&Queue) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Outbox(Vec<Work>);

impl Outbox {
    pub fn push(&mut self, work: impl FnOnce(&Queue) + Send + Sync + 'static) {
        self.0.push(Box::new(work));
    }

    pub fn write(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) {
        let (buffer, bytes) = (buffer.clone(), bytes.to_vec());
        self.push(move |queue| queue.write_buffer(&buffer, offset as u64, &bytes));
    }

    pub fn submit(&mut self, encoder: CommandEncoder) {
        let commands = encoder.finish();
        self.push(move |queue| _ = queue.submit([commands]));
    }

    pub fn flush(&mut self, queue: &Queue) {
        // Any submission polls the device, and unlike `Device::poll` does not panic if that is lost.
        if self.0.is_empty() {
            queue.submit([]);
        }
        self.0.drain(..).for_each(|work| work(queue));
    }
}
