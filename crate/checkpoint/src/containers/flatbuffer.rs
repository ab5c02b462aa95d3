//! FlatBuffers tables, read in place. The `flatbuffers` crate needs the whole file in memory, weights and all.

use weightroom_core::Result;

use crate::bytes::{Cursor, Data, little_endian};
use crate::errors::damaged;
use crate::limits;

/// Offsets, and the lengths of vectors, are this wide.
const WORD: u64 = 4;

/// Where a table lies. Its fields go by their position in the schema, from 0.
#[derive(Clone, Copy)]
pub struct Table(u64);

pub struct Reader<'a> {
    pub cursor: Cursor<'a>,
    items: u64,
}

impl<'a> Reader<'a> {
    pub fn new(cursor: Cursor<'a>) -> Self {
        Self { cursor, items: 0 }
    }

    /// Tables can share their lists, and so describe far more than the file holds.
    pub fn spend(&mut self, items: u64) -> Result<()> {
        self.items += items;
        limits::check(self.items, 8 * limits::OBJECTS, "the total length of its lists")
    }

    pub fn root(&mut self) -> Result<Table> {
        self.follow(0).map(Table)
    }

    /// A field that is left out is zero.
    pub fn number(&mut self, table: Table, field: u64, width: u64) -> Result<u64> {
        self.place(table, field)?.map_or(Ok(0), |place| self.number_at(place, width))
    }

    pub fn table(&mut self, table: Table, field: u64) -> Result<Option<Table>> {
        self.place(table, field)?.map(|place| self.follow(place).map(Table)).transpose()
    }

    pub fn tables(&mut self, table: Table, field: u64) -> Result<Vec<Table>> {
        let (start, count) = self.vector(table, field)?;
        limits::check(count, limits::VARIABLES, "the length of a list in it")?;
        self.spend(count)?;
        (0..count).map(|at| self.follow(start + at * WORD).map(Table)).collect()
    }

    pub fn numbers(&mut self, table: Table, field: u64, width: u64) -> Result<Vec<u64>> {
        let (start, count) = self.vector(table, field)?;
        limits::check(count, limits::OBJECTS, "the length of a list in it")?;
        self.spend(count)?;
        self.cursor.seek(start)?;
        Ok(self.cursor.take(count * width)?.chunks(width as usize).map(little_endian).collect())
    }

    pub fn text(&mut self, table: Table, field: u64) -> Result<String> {
        let (start, count) = self.vector(table, field)?;
        limits::check(count, limits::NAME_BYTES, "the length of a name")?;
        self.cursor.seek(start)?;
        self.cursor.text(count)
    }

    /// A vector of bytes, which is not read.
    pub fn data(&mut self, table: Table, field: u64) -> Result<Data> {
        let (start, count) = self.vector(table, field)?;
        Ok(self.cursor.data.part(start, count))
    }

    /// Where the items start, and how many there are.
    fn vector(&mut self, table: Table, field: u64) -> Result<(u64, u64)> {
        let Some(place) = self.place(table, field)? else { return Ok((0, 0)) };
        let vector = self.follow(place)?;
        Ok((vector + WORD, self.number_at(vector, WORD)?))
    }

    /// A table starts with the distance back to its vtable: two sizes, and then each field's offset.
    fn place(&mut self, Table(table): Table, field: u64) -> Result<Option<u64>> {
        let distance = i64::from(self.number_at(table, WORD)? as i32);
        let vtable = table.checked_add_signed(-distance).ok_or_else(|| damaged("a table in it is malformed"))?;
        let entry = 4 + 2 * field;
        if entry >= self.number_at(vtable, 2)? {
            return Ok(None);
        }
        let offset = self.number_at(vtable + entry, 2)?;
        Ok((offset > 0).then_some(table + offset))
    }

    fn follow(&mut self, place: u64) -> Result<u64> {
        Ok(place + self.number_at(place, WORD)?)
    }

    fn number_at(&mut self, place: u64, width: u64) -> Result<u64> {
        self.cursor.seek(place)?;
        self.cursor.number(width)
    }
}
