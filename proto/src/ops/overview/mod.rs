#[macro_export]
macro_rules! overview_table {
    ($then:ident) => {
        $then! {}
    };
}
