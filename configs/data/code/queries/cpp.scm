;;; definitions
(class_specifier name: (_) @name body: (_)) @definition.class
(alias_declaration name: (_) @name) @definition.type
(namespace_definition name: (_) @name) @definition.namespace

;;; bases
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
