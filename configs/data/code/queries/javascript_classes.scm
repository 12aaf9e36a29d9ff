;;; definitions
(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @definition.function
(field_definition property: (_) @name) @definition.field

;;; bases
(class_heritage [(identifier) (member_expression)] @base)
