#[macro_export]
macro_rules! runs_table {
    ($then:ident) => {
        $then! {}
    };
}
