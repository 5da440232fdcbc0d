#[macro_export]
macro_rules! memory_table {
    ($then:ident) => {
        $then! {}
    };
}
