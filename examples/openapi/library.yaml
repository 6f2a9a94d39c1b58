openapi: 3.1.0
info: { title: Library, version: 1.0.0 }
servers: [{ url: "https://library.example/v1" }]
paths:
  /books/{isbn}:
    get:
      operationId: getBook
      summary: Finds a book by its ISBN.
      parameters:
        - { name: isbn, in: path, required: true, schema: { type: string, pattern: "^\\d{13}$" } }
      responses:
        "200":
          description: The book
          content:
            application/json: { schema: { $ref: "#/components/schemas/Book" } }
  /loans:
    post:
      operationId: borrow
      summary: Lends a book.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Loan" } }
      responses:
        "201":
          description: The loan
          content:
            application/json: { schema: { $ref: "#/components/schemas/Loan" } }
components:
  schemas:
    Book:
      type: object
      required: [title, available]
      properties:
        title: { type: string }
        available: { type: boolean }
    Loan:
      type: object
      required: [isbn, due]
      properties:
        isbn: { type: string }
        due: { type: string, format: date, readOnly: true }
