target_sources(ktune_work PRIVATE
  arithmetic.cpp bounds.cpp builtins.cpp evaluator.cpp expression.cpp integer_program.cpp
  interval_arithmetic.cpp lexer.cpp parser.cpp resolver.cpp sequences.cpp)
