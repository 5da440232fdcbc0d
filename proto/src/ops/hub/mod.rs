#[macro_export]
macro_rules! hub_table {
    ($then:ident) => {
        $then! {}
    };
}
